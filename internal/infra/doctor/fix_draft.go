package doctor

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// A draft is a fix for a file, while it is written. A fix is made of parts, each under a comment that says where it
// goes. Referring to a resource in another module can take further parts: outputs and variables.
type draft struct {
	*exam
	// at is what is edited or, with no Ref, the module and the provider of what is added.
	at    Origin
	parts []string
	// blanks counts the values that are left to the user.
	blanks int
}

const between, addTo = "\n\n", "# add to "

func (x *exam) editing(o Origin) *draft { return &draft{exam: x, at: o} }

// adding begins new resources, in the nearest module that has all the origins in it and makes nothing else from the
// same files. They get the provider of the first.
func (x *exam) adding(origins ...Origin) *draft {
	at := Origin{Module: origins[0].Module, Provider: origins[0].Provider}
	for at.Module != "" {
		m := x.Module(at.Module)
		isOutside := func(o Origin) bool { return o.Ref != "" && !isWithin(o.Module, at.Module) }
		if m.Files != "" && !m.Shared && at.Provider == "" && !slices.ContainsFunc(origins, isOutside) {
			break
		}
		at.Module = m.Parent
	}
	return x.editing(at)
}

func isWithin(inner, outer string) bool {
	return outer == "" || strings.HasPrefix(inner+".", outer+".")
}

func (d *draft) done(hcl, yaml, cli string) string {
	if d.Language == CLI {
		return cli
	}
	return strings.Join(append(d.parts, d.pick(hcl, yaml, "")), between)
}

func (d *draft) edit(hcl, yaml, cli string) string {
	in := "# in " + d.at.Label + "\n"
	if strings.HasSuffix(d.at.Ref, `"]`) || d.at.Module != "" {
		in = "# in " + d.at.Label + ", or in the input that sets it for that instance\n"
	}
	return d.done(in+hcl, in+yaml, cli)
}

func (d *draft) add(hcl, yaml, cli string) string {
	return d.done(d.heading(d.at.Module)+hcl, addTo+"Resources:\n"+yaml, cli)
}

func (x *exam) edit(o Origin, hcl, yaml, cli string) string { return x.editing(o).edit(hcl, yaml, cli) }

func (d *draft) heading(module string) string {
	if module == "" {
		return addTo + "the root module:\n"
	}
	return addTo + d.Module(module).Files + ":\n"
}

// block is a Terraform resource. The attributes come as names and values.
func (d *draft) block(kind, name string, attributes ...string) string {
	if d.at.Provider != "" {
		attributes = append([]string{"provider", d.at.Provider}, attributes...)
	}
	text, width := fmt.Sprintf("resource %q %q {\n", kind, name), 0
	for a := range slices.Chunk(attributes, 2) {
		width = max(width, len(a[0]))
	}
	for a := range slices.Chunk(attributes, 2) {
		text += fmt.Sprintf("  %-*s = %s\n", width, a[0], a[1])
	}
	return text + "}"
}

// resource is one of a template.
func resource(id, kind string, properties ...string) string {
	return id + ":\n  Type: " + kind + "\n  Properties:\n    " + strings.Join(properties, "\n    ")
}

// name is for something new, after the instance that it is for, so that no two fixes use one name.
func (x *exam) name(o Origin, purpose ...string) string {
	words := regexp.MustCompile(`\bmodule\.([\w-]+)|\bthe \w+ (of|that is given) |\baws_\w+\.|\bdata\.`).
		ReplaceAllString(o.Label, "$1")
	all := regexp.MustCompile(`[A-Za-z0-9]+`).FindAllString(words+" "+strings.Join(purpose, " "), -1)
	// Keys that differ only in their punctuation would come to the same.
	if regexp.MustCompile(`\["[^"]*[^"\w]`).MatchString(words) {
		all = append(all, fmt.Sprintf("%04x", uint16(crc32.ChecksumIEEE([]byte(words)))))
	}
	if x.Language == HCL {
		return strings.Join(all, "_")
	}
	for i, word := range all {
		all[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(all, "")
}

// arn is how the fix refers to a resource's ARN. A value from the file is never repeated, since it may be a secret.
func (d *draft) arn(o Origin, arn string) string {
	switch {
	case d.Language == CLI:
		return arn
	case arn == "*":
		return `"*"`
	case d.Language == YAML && o.Ref != "" && Service(arn) != "sns":
		return "!GetAtt " + o.Ref + ".Arn"
	}
	return d.ref(o, "arn")
}

// ref is how it refers to an attribute, such as the name or the URL. In a template that is what Ref gives.
func (d *draft) ref(o Origin, attribute string) string {
	if d.Language == YAML && o.Ref != "" {
		return "!Ref " + o.Ref
	} else if d.Language == HCL && o.Ref != "" {
		if expression := d.reach(o, attribute); expression != "" {
			return expression
		}
	}
	d.blanks++
	blank := fmt.Sprint(strings.ToUpper(attribute), "_", d.blanks)
	d.parts = append(d.parts, fmt.Sprintf("# replace %s with the %s of %s", blank, attribute, o.Label))
	return `"` + blank + `"`
}

// reach brings a value up through outputs and down through variables. It is empty if that would take a change to a
// module that is not the user's.
func (d *draft) reach(o Origin, attribute string) string {
	value, in := o.Ref+"."+attribute, o.Module
	for !isWithin(d.at.Module, in) {
		m := d.Module(in)
		output := m.Outputs[value]
		// The id of a queue is its URL, and that of a role, a rule or a group its name.
		if stem, _ := strings.CutSuffix(value, "."+attribute); attribute != "arn" {
			output = cmp.Or(output, m.Outputs[stem+".id"])
		}
		if output == "" && m.Files == "" {
			return ""
		} else if output == "" {
			output = d.name(Origin{Label: strings.TrimPrefix(value, "aws_")})
			if strings.Contains(value, "[") {
				value = "try(" + value + ", null)" // Another instance of the module may lack it.
			}
			d.need(in, fmt.Sprintf("output %q {\n  value = %s\n}", output, value))
		}
		value, in = m.Call+"."+output, m.Parent
	}
	return d.handDown(value, in, d.at.Module, d.at.Ref)
}

// handDown returns a value of one module as a block in another, below it, has it.
func (d *draft) handDown(value, from, to, block string) string {
	if from == to {
		// A block with for_each or count is written once, for all of its instances.
		if _, key, _ := strings.Cut(block, "["); strings.HasPrefix(key, `"`) {
			return strings.Replace(value, "["+key, "[each.key]", 1)
		} else if key != "" {
			return strings.Replace(value, "["+key, "[count.index]", 1)
		}
		return value
	}
	m := d.Module(to)
	if m.Files == "" {
		return ""
	}
	given := d.handDown(value, from, m.Parent, m.Call)
	name := d.name(Origin{Label: regexp.MustCompile(`\[.*?]|^aws_`).ReplaceAllString(value, "")})
	d.need(to, fmt.Sprintf("variable %q {\n  default = null\n}", name))
	d.parts = appendNew(d.parts, "# in "+to+"\n"+name+" = "+given)
	return "var." + name
}

func (d *draft) need(module, block string) { d.parts = appendNew(d.parts, d.heading(module)+block) }

// Identity is the data source from which a fix takes the account's id.
const Identity = "data.aws_caller_identity.notices"

// account is the id of the account that the file is deployed in.
func (d *draft) account() string {
	if d.Language == HCL && !slices.Contains(d.Identified, d.at.Module) {
		d.need(d.at.Module, `data "aws_caller_identity" "notices" {}`)
	}
	return d.pick(Identity+".account_id", `!Ref "AWS::AccountId"`, d.Account)
}

// finish keeps a report from adding one block twice, however many of its fixes are pasted.
func (x *exam) finish(check, fix string) string {
	if x.Language == CLI || fix == "" {
		return fix
	} else if last := len(x.report.Results) - 1; fix == x.lastFix {
		// It is shown once, after the last finding that it serves.
		return x.report.Results[last].Fix
	}
	parts := strings.Split(fix, between)
	for i, part := range parts {
		if by := x.added[part]; by != "" {
			name := strings.TrimRight(strings.Split(part, "\n")[1], " {}:")
			parts[i] = "# this also takes " + name + ", from the fix for " + by + " above"
		} else if strings.HasPrefix(part, addTo) {
			x.added[part] = check
		}
	}
	if fix = strings.Join(parts, between); x.Translate != nil {
		return x.Translate(fix)
	}
	return fix
}
