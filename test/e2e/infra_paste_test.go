//go:build infra

package e2e

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/vacate/vacate/internal/infra/doctor"
	"github.com/vacate/vacate/test/sandbox/moto"
)

func (w *workspace) parse(text string) *hclwrite.File {
	file, problems := hclwrite.ParseConfig([]byte(text+"\n"), "main.tf", hcl.InitialPos)
	if problems.HasErrors() {
		w.Fatalf("%v in:\n%s", problems, text)
	}
	return file
}

// paste does what one part of a fix says, as a user would. Each module is in a folder with the name of its call.
func (w *workspace) paste(part string) {
	said := func(pattern string) []string { return regexp.MustCompile("(?m)^# " + pattern).FindStringSubmatch(part) }
	code := strings.TrimSpace(regexp.MustCompile(`(?m)^#.*$`).ReplaceAllString(part, ""))
	in := said(`in (\S+\.[^\s,]+)`)
	if to := said(`add to the (?:root module|module in (.+)):`); to != nil {
		name := path.Join(to[1], "main.tf")
		w.write(name, w.read(name)+"\n"+code+"\n")
		return
	} else if in == nil {
		return
	}
	name, steps := "main.tf", strings.Split(in[1], ".")
	for ; steps[0] == "module" && len(steps) > 2; steps = steps[2:] {
		name = path.Join(path.Dir(name), steps[1], "main.tf")
	}
	if strings.HasPrefix(steps[0], "aws_") {
		steps = append([]string{"resource"}, steps...)
	}
	file := w.parse(w.read(name))
	at := file.Body().FirstMatchingBlock(steps[0], steps[1:]).Body()
	if n := said(`(?:in|add to the conditions of) its statement (\d+)`); n != nil {
		i, _ := strconv.Atoi(n[1])
		at = at.Blocks()[i-1].Body()
	} else if said("add to the Statement") != nil {
		attribute := map[bool]string{false: "policy", true: "assume_role_policy"}[said(".*trust policy") != nil]
		old := string(at.GetAttribute(attribute).BuildTokens(nil).Bytes())
		end := regexp.MustCompile(`Statement"? *[=:] *\[`).FindStringIndex(old)[1]
		code = old[:end] + code + old[end:]
	} else if names := said("remove (.*)"); names != nil {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(names[1], -1) {
			at.RemoveAttribute(name)
		}
	}
	change := w.parse(code).Body()
	for name, a := range change.Attributes() {
		at.SetAttributeRaw(name, a.Expr().BuildTokens(nil))
	}
	for _, b := range change.Blocks() {
		at.AppendBlock(b)
	}
	w.write(name, string(file.Bytes()))
}

func TestInfraEveryFixCanBePasted(t *testing.T) {
	t.Parallel()
	endpoint := moto.Start(t)
	for _, folder := range []string{"", "broken"} {
		t.Run(cmp.Or(folder, "root"), func(t *testing.T) {
			w := newWorkspace(t, endpoint)
			w.ok(os.CopyFS(filepath.Join(w.root, folder), os.DirFS("testdata/broken")))
			if folder != "" {
				w.write("broken/main.tf", strings.Replace(w.read("broken/main.tf"), `"root"`, "var.name", 1)+`variable "name" {}`+"\n")
				w.write("main.tf", "module \"broken\" {\nsource = \"./broken\"\nfor_each = toset([\"x\", \"y\"])\nname = each.key\n}\n")
			}
			w.tofu(".", "init")
			mended, edited := map[string]bool{}, map[string]bool{}
			var found []doctor.Result
			// One fault can hide another, which the next run then shows.
			for round, pasted := 0, true; pasted && round < 10; round++ {
				w.tofu(".", "plan", "-out=plan")
				found, pasted = w.findings(w.read("plan")), false
				for i, r := range found {
					if mended[r.Check] = true; r.Message == "it is a FIFO queue" || (i > 0 && r.Fix == found[i-1].Fix) {
						continue
					}
					for part := range strings.SplitSeq(r.Fix, "\n\n") {
						// An edit of a block is made once, whichever of its instances it is shown for.
						part = regexp.MustCompile(`(?m)^# in .*`).ReplaceAllStringFunc(part, func(line string) string {
							return regexp.MustCompile(`\[.*?]|, or in.*`).ReplaceAllString(line, "")
						})
						if part != "" && !edited[part] {
							w.paste(part)
							pasted, edited[part] = true, strings.Contains("\n"+part, "\n# in ")
						}
					}
				}
			}
			for _, r := range found {
				// A FIFO queue works, and only another queue would be better.
				if r.Message != "it is a FIFO queue" {
					t.Errorf("this is left: %+v", r)
				}
			}
			const all = "coverage hook-delivery hook-role queue-delay queue-fifo queue-key queue-policy queue-private queue-retention queue-senders queue-size " +
				"reader-features reader-key reader-permissions rule-bus rule-enabled rule-exists rule-pattern rule-target target-input target-role " +
				"topic-access topic-subscription"
			if got := strings.Join(slices.Sorted(maps.Keys(mended)), " "); got != all {
				t.Errorf("only these were found: %s", got)
			}
		})
	}
}
