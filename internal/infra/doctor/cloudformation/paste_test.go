package cloudformation_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/vacate/vacate/internal/infra/doctor"
)

type object = map[string]any

// longForm decodes YAML, with each function written out.
func longForm(t *testing.T, text string) (value any) {
	text = regexp.MustCompile(`!Ref ("[^"]+"|\w+)`).ReplaceAllString(text, "{Ref: $1}")
	text = regexp.MustCompile(`!GetAtt (\w+)\.(\w+)`).ReplaceAllString(text, `{"Fn::GetAtt": [$1, $2]}`)
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// beforeOthers decodes JSON as it stands when it is pasted at the start of an object or of a list.
func beforeOthers(t *testing.T, text string) any {
	var entries object
	var items []any
	switch {
	case text == "":
		return nil
	case json.Unmarshal([]byte("{"+text+`"":0}`), &entries) == nil:
		delete(entries, "")
		return entries
	case json.Unmarshal([]byte("["+text+"0]"), &items) != nil:
		t.Fatalf("this is not JSON:\n%s", text)
	}
	return items[:len(items)-1]
}

// paste does what one part of a fix says, as a user would.
func paste(t *testing.T, resources object, part string, decode func(*testing.T, string) any) {
	said := func(pattern string) []string { return regexp.MustCompile("(?m)^# " + pattern).FindStringSubmatch(part) }
	code := decode(t, strings.TrimSpace(regexp.MustCompile(`(?m)^#.*$`).ReplaceAllString(part, "")))
	entries, _ := code.(object)
	in := said(`in (?:target (\d+) of )?(\w+)$`)
	if said("add to Resources:") != nil {
		for id, r := range entries {
			if resources[id] != nil {
				t.Errorf("%s is added twice", id)
			}
			resources[id] = r
		}
		return
	} else if in == nil {
		return
	}
	nth := func(list any, n string) object { i, _ := strconv.Atoi(n); return list.([]any)[i-1].(object) }
	at := resources[in[2]].(object)["Properties"].(object)
	if in[1] != "" {
		at = nth(at["Targets"], in[1])
	}
	var policy object
	for _, name := range []string{"PolicyDocument", "KeyPolicy", "AssumeRolePolicyDocument"} {
		if p, ok := at[name].(object); ok {
			policy = p
		}
	}
	if n := said(`(in|add to the conditions of) its statement (\d+)(, deny what is not TLS)?`); n != nil {
		if at = nth(policy["Statement"], n[2]); n[1] != "in" {
			if at["Condition"] == nil {
				at["Condition"] = object{}
			}
			at = at["Condition"].(object)
		} else if n[3] != "" {
			at = at["Condition"].(object)["Bool"].(object)
		}
	} else if said("add to the Statement") != nil {
		policy["Statement"] = append(policy["Statement"].([]any), code.([]any)...)
	} else if names := said("remove (.*)"); names != nil {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(names[1], -1) {
			delete(at, name)
		}
	}
	maps.Copy(at, entries)
}

func TestEveryFixCanBePasted(t *testing.T) {
	for form, c := range map[string]struct {
		encode func(any) ([]byte, error)
		decode func(*testing.T, string) any
	}{"YAML": {yaml.Marshal, longForm}, "JSON": {json.Marshal, beforeOthers}} {
		t.Run(form, func(t *testing.T) {
			template, mended := longForm(t, read(t, "testdata/broken.yaml")).(object), map[string]bool{}
			var report doctor.Report
			// One fault can hide another, which the next run then shows.
			for range 8 {
				text, err := c.encode(template)
				if err == nil {
					report, err = examine(string(text), "")
				}
				if err != nil {
					t.Fatal(err)
				}
				for i, r := range report.Results {
					if r.Fix == "" {
						continue
					}
					if mended[r.Check] = true; i == 0 || r.Fix != report.Results[i-1].Fix {
						for part := range strings.SplitSeq(r.Fix, "\n\n") {
							paste(t, template["Resources"].(object), part, c.decode)
						}
					}
				}
			}
			for _, r := range report.Results {
				// A FIFO queue works, and only another queue would be better.
				if r.Status != doctor.OK && r.Message != "it is a FIFO queue" {
					t.Errorf("this is left: %+v", r)
				}
			}
			const all = "coverage hook-delivery hook-role queue-delay queue-fifo queue-key queue-policy queue-private queue-retention queue-senders queue-size " +
				"reader-features reader-key reader-permissions rule-bus rule-enabled rule-exists rule-pattern rule-target target-input target-role " +
				"topic-access topic-subscription"
			if got := strings.Join(slices.Sorted(maps.Keys(mended)), " "); got != all {
				t.Errorf("only these had a fix: %s", got)
			}
		})
	}
}
