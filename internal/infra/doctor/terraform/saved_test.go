package terraform_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/encoding/protowire"
)

const rootFile = "tfconfig/m-/main.tf"

// sources returns the entries in which a saved plan holds the fixture's HCL.
func sources(tb testing.TB) map[string]string {
	entries, manifest := map[string]string{rootFile: fixture(tb, "main.tf")}, `[{"Key": ""}`
	for _, call := range regexp.MustCompile(`module "(\w+)" \{\s+source += "(.+?)"`).FindAllStringSubmatch(entries[rootFile], -1) {
		entries["tfconfig/m-"+call[1]+"/main.tf"] = fixture(tb, call[2]+"/main.tf")
		manifest += fmt.Sprintf(`, {"Key": %q, "Source": %q}`, call[1], call[2])
	}
	entries["tfconfig/modules.json"] = manifest + "]"
	return entries
}

func field(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// withUnknowns puts MessagePack's extension 0 wherever a plan says that a value is unknown.
func withUnknowns(value, unknown any) any {
	switch unknown := unknown.(type) {
	case bool:
		if unknown {
			return msgpack.RawMessage{0xd4, 0, 0}
		}
	case map[string]any:
		for name, u := range unknown {
			value.(map[string]any)[name] = withUnknowns(value.(map[string]any)[name], u)
		}
	case []any:
		for i, u := range unknown {
			value.([]any)[i] = withUnknowns(value.([]any)[i], u)
		}
	}
	return value
}

// changes returns those of a plan in JSON, as a saved plan has them. TestInfraDoctorCases reads one of OpenTofu's own.
func changes(tb testing.TB, text string) string {
	var plan struct {
		Changes []struct {
			Address string
			Change  struct {
				After   any
				Unknown any `json:"after_unknown"`
			}
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal([]byte(text), &plan); err != nil {
		tb.Fatal(err)
	}
	out := []byte{1 << 3, 3}
	for _, c := range plan.Changes {
		value, err := msgpack.Marshal(withUnknowns(c.Change.After, c.Change.Unknown))
		if err != nil {
			tb.Fatal(err)
		}
		provider := `provider["hashicorp/aws"]`
		if strings.Contains(c.Address, "module.europe.") {
			provider += ".europe"
		}
		out = append(out, field(3, slices.Concat(field(13, []byte(c.Address)), field(8, []byte(provider)), field(9, field(2, field(1, value)))))...)
	}
	return string(out)
}

// save returns the fixture's saved plan, with some entries added or replaced.
func save(tb testing.TB, entries map[string]string) string {
	all := map[string]string{"tfplan": changes(tb, fixture(tb, "plan.json")), "tfstate": "{}"}
	maps.Copy(all, entries)
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, text := range all {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write([]byte(text))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestASavedPlanTellsAsMuchAsTheState(t *testing.T) {
	got, text := findings(t, save(t, sources(t)))
	if diff := cmp.Diff(cases(), got); diff != "" || strings.Contains(text, "hunter2") {
		t.Errorf("(-want +got):\n%s\n%s", diff, text)
	}
}

// opaque returns what is found of that queue if an override file gives its policy another expression.
func opaque(t *testing.T, policy, locals string, more map[string]string) (found, report string) {
	t.Helper()
	entries := sources(t)
	maps.Copy(entries, more)
	entries["tfconfig/m-/locals.tf"] = `locals {
		queue = aws_sqs_queue.q["opaque"]
		allow = { Effect = "Allow", Principal = { Service = "events.amazonaws.com" }, Action = "sqs:SendMessage", Resource = local.queue.arn }
		` + locals + "\n}"
	entries["tfconfig/m-/a_override.tf"] = "resource \"aws_sqs_queue_policy\" \"opaque\" {\npolicy = " + policy + "\n}"
	got, report := findings(t, save(t, entries))
	return got[`aws_sqs_queue.q["opaque"]`], report
}

func TestAPolicyWithANewARNInItIsJudged(t *testing.T) {
	const ok, failed, unknown = "", "queue-policy=failed", "queue-policy=unknown"
	with := func(change string) string {
		return `jsonencode({ Statement = [merge(local.allow, { ` + change + ` })] })`
	}
	from := func(arns string) string {
		return with(`Condition = { ArnEquals = { "aws:SourceArn" = ` + arns + ` } }`)
	}
	heredoc := "<<-END\n" + `{"Statement": {"Effect": "Allow", "Principal": "*", "Action": "sqs:*", "Resource": "${local.queue.arn}%s"}}` + "\nEND"
	for policy, want := range map[string]string{
		with(""): ok,
		with(`Principal = { Service = "ec2.amazonaws.com" }`):                                    failed,
		with(`Resource = local.queue.url`):                                                       failed,
		with(`Resource = aws_sqs_queue.q["reader"].arn`):                                         failed,
		with(`Resource = aws_iam_role.reader.arn`):                                               failed,
		with(`Resource = [for q in aws_sqs_queue.q : q.arn]`):                                    ok,
		with(`Resource = values(aws_sqs_queue.q)[*].arn`):                                        ok,
		with(`Resource = format("arn:aws:sqs:*:*:%s", element(split(":", local.queue.arn), 5))`): ok,
		with(`Resource = local.queue.arn != "" ? local.queue.arn : "none"`):                      ok,
		with(`Resource = try(local.queue.absent, coalesce(null, local.queue.arn))`):              ok,
		with(`Resource = random_id.absent.hex`):                                                  unknown,
		with(`Resource = uuid()`):                                                                unknown,
		from(`module.feed["opaque"].arns`):                                                       ok,
		from(`module.feed["reader"].arns`):                                                       failed,
		from(`[module.feed["opaque"].spot_arn]`):                                                 failed,
		fmt.Sprintf(heredoc, ""):                                                                 "queue-private=warning",
		fmt.Sprintf(heredoc, "/*"):                                                               failed,
		`data.aws_iam_policy_document.open["reader"].json`:                                       failed,
		`replace(data.aws_iam_policy_document.open["reader"].json, "reader", "opaque")`:          ok,
	} {
		if got, report := opaque(t, policy, "", nil); got != want {
			t.Errorf("%s: got %q, want %q\n%s", policy, got, want, report)
		}
	}
}

func TestASavedPlanReachesNothingOutsideIt(t *testing.T) {
	dir := t.TempDir()
	outside := filepath.Join(dir, "policy.json")
	if err := os.WriteFile(outside, []byte(`{"Statement": {"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	escapes := map[string]string{filepath.Join(dir, "written.tf"): "", "tfconfig/m-/" + strings.Repeat("../", 20) + dir + "/climbed.tf": ""}
	for _, policy := range []string{`file(%q)`, `templatefile(%q, {})`, `provider::local::read(%q)`} {
		if got, report := opaque(t, fmt.Sprintf(policy, outside), "", escapes); got != "queue-policy=unknown" {
			t.Errorf("%s: got %q\n%s", policy, got, report)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder now has %v", files)
	}
}

func TestHCLThatWouldNeverEndIsUnknown(t *testing.T) {
	text, list, loops := `t0 = "${local.queue.arn}"`, `l0 = [1]`, "1"
	for i := range 80 {
		text += fmt.Sprintf("\nt%d = \"${local.t%d}${local.t%[2]d}\"", i+1, i)
		list += fmt.Sprintf("\nl%d = [local.l%d, local.l%[2]d]", i+1, i)
		loops = "[for i in range(1000) : " + loops + "]"
	}
	for name, c := range map[string][2]string{
		"a text that doubles": {"local.t80", text}, "a list that doubles": {"jsonencode(local.l80)", list},
		"loops in loops": {"jsonencode(" + loops + ")"}, "a cycle": {"local.a", "a = local.b\nb = local.a"},
		"padding": {`format("%999999999s", "")`}, "digits": {`"${1e99999999}"`},
		"brackets": {"local.a", "a = " + strings.Repeat("[", 100_000)}, "negations": {"local.a", "a = " + strings.Repeat("!", 100_000) + "true"},
	} {
		if got, report := opaque(t, c[0], c[1], nil); !strings.Contains(got, "queue-policy=unknown") {
			t.Errorf("%s: got %q\n%s", name, got, report)
		}
	}
}

func TestAFileThatCannotBeUsedCostsOnlyItsOwnBlocks(t *testing.T) {
	got, report := opaque(t, "jsonencode({ Statement = local.allow })", "", map[string]string{"tfconfig/m-/backend.tf.json": "{}"})
	if got != "" || !strings.Contains(report, "backend.tf.json of module root is JSON") {
		t.Errorf("got %q\n%s", got, report)
	}
}

func TestABadArchiveIsRefusedWithItsCause(t *testing.T) {
	good := save(t, sources(t))
	changed := func(name, text string) string {
		entries := sources(t)
		entries[name] = text
		return save(t, entries)
	}
	var bomb strings.Builder
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "tfplan", Method: zip.Deflate, UncompressedSize64: 129 << 20}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	for want, text := range map[string]string{
		"damaged or cut short":    good[:len(good)/2],
		"no saved plan":           save(t, nil),
		"it has format 4":         changed("tfplan", "\x08\x04"),
		"ended in an error":       changed("tfplan", "\x08\x03\xa0\x01\x01"),
		"changes cannot be read":  changed("tfplan", "\x08\x03\x1a\x7f"),
		"more than 128 MiB":       bomb.String(),
		"more than 50000 files":   good + strings.Repeat("PK\x01\x02", 50_000),
		"its state cannot be rea": changed("tfstate", "{"),
	} {
		if _, err := examine(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkSavedPlan(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		entries := map[string]string{"tfplan": changes(b, copies(b, n))}
		for name, text := range sources(b) {
			entries[strings.Replace(strings.Replace(name, "m-", "m-copy.", 1), "./", "/", 1)] = text
		}
		entries["tfconfig/modules.json"] = strings.NewReplacer(`"Key": ""`, `"Key": "copy"`, `"Key": "`, `"Key": "copy.`).Replace(entries["tfconfig/modules.json"])
		text := save(b, entries)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if report, err := examine(text); err != nil || strings.Contains(report.Text(false), "HCL was worked out") {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzExpression(f *testing.F) {
	f.Add(`jsonencode({ Statement = [for s in flatten([local.allow]) : merge(s, { Sid = format("%s", lookup(s, "Sid", "")) })] })`)
	f.Add(`"%{ for k, v in aws_sqs_queue.q }${one(compact([v.arn]))}%{ endfor }${length(module.feed[*]["x"].arns) > 0 ? null : -1}"`)
	f.Fuzz(func(t *testing.T, policy string) { opaque(t, policy, "", nil) })
}
