package terraform_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vacate/vacate/internal/infra/doctor"
	"github.com/vacate/vacate/internal/infra/doctor/terraform"
)

func fixture(tb testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func examine(text string) (doctor.Report, error) {
	m, err := terraform.Read([]byte(text), "", "")
	if err != nil {
		return doctor.Report{}, err
	}
	return doctor.Examine(m)
}

// findings returns what is not ok, by queue.
func findings(t *testing.T, text string) (map[string]string, string) {
	t.Helper()
	report, err := examine(text)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, r := range report.Results {
		// No queue of the cases denies other senders.
		if found[r.Queue] += ""; r.Status != doctor.OK && r.Check != "queue-senders" {
			found[r.Queue] = strings.TrimSpace(fmt.Sprint(found[r.Queue], " ", r.Check, "=", r.Status))
		}
	}
	return found, report.Text(false)
}

func cases() map[string]string {
	return map[string]string{
		`module.queue["healthy"].aws_sqs_queue.this`:     "",
		`module.queue["good_key"].aws_sqs_queue.this`:    "",
		`module.queue["disabled"].aws_sqs_queue.this`:    "rule-enabled=failed",
		`module.queue["default_key"].aws_sqs_queue.this`: "queue-key=failed",
		`aws_sqs_queue.q["all_rules"]`:                   "",
		`aws_sqs_queue.q["one_rule"]`:                    "queue-policy=failed",
		`aws_sqs_queue.q["by_url"]`:                      "queue-policy=failed",
		`aws_sqs_queue.q["opaque"]`:                      "",
		`aws_sqs_queue.q["no_policy"]`:                   "queue-policy=failed",
		`aws_sqs_queue.q["reader"]`:                      "reader-permissions=failed",
		`aws_sqs_queue.inline`:                           "target-input=failed",
		`aws_sqs_queue.green`:                            "rule-target=failed queue-policy=failed",
		`aws_sqs_queue.interruptions`:                    "rule-exists=failed rule-exists=warning queue-policy=failed",
		`module.america.aws_sqs_queue.this`:              "",
		`module.europe.aws_sqs_queue.this`:               "",
	}
}

func TestAPlanAndItsStateAgree(t *testing.T) {
	for _, name := range []string{"plan.json", "state.json"} {
		want := cases()
		if name == "plan.json" {
			want[`aws_sqs_queue.q["opaque"]`] = "queue-policy=unknown"
			// A plan does not show which of a map's values belongs to which key.
			want[`module.queue["default_key"].aws_sqs_queue.this`] = "queue-key=unknown"
		}
		got, text := findings(t, fixture(t, name))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s\n%s", name, diff, text)
		}
		if !strings.Contains(fixture(t, name), "hunter2") || strings.Contains(text, "hunter2") {
			t.Errorf("%s must have a secret, and its report must not", name)
		}
	}
}

func TestRegionsStayApartWhereOnlyTheProviderHasOne(t *testing.T) {
	beforeVersion6 := strings.ReplaceAll(fixture(t, "plan.json"), `"region":"`, `"unread":"`)
	for _, text := range []string{beforeVersion6, strings.ReplaceAll(beforeVersion6, `"constant_value":"eu-west-1"`, `"references":["var.region"]`)} {
		got, report := findings(t, text)
		for _, queue := range []string{"module.america.aws_sqs_queue.this", "module.europe.aws_sqs_queue.this"} {
			if found, ok := got[queue]; !ok || found != "" {
				t.Errorf("%s: got %q\n%s", queue, found, report)
			}
		}
	}
}

func TestANewKeyWithoutAPolicyShutsEventBridgeOut(t *testing.T) {
	got, text := findings(t, strings.ReplaceAll(fixture(t, "plan.json"), `"aws_kms_key.good.key_id","aws_kms_key.good"`, `"aws_kms_key.default.key_id"`))
	if got[`module.queue["good_key"].aws_sqs_queue.this`] != "queue-key=failed" {
		t.Error(text)
	}
}

func TestANumberIsReadHoweverItIsWritten(t *testing.T) {
	for written, want := range map[string]string{`300.0`: "queue-delay=failed", `"300"`: "queue-delay=failed", `null`: "", `"soon"`: "queue-delay=unknown"} {
		got, _ := findings(t, strings.ReplaceAll(fixture(t, "state.json"), `"delay_seconds":0`, `"delay_seconds":`+written))
		if got := got[`aws_sqs_queue.q["all_rules"]`]; got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}

// later returns a plan that leaves the state as it is, but for the resources that it deletes.
func later(t *testing.T, deleted ...string) string {
	type module struct {
		Address   string
		Resources []struct {
			Address, Mode, Type, Name string
			Values                    json.RawMessage
		}
		Children []module `json:"child_modules"`
	}
	var state struct {
		Values struct {
			Root module `json:"root_module"`
		}
	}
	text := fixture(t, "state.json")
	// A refresh copies a queue's policy into the queue.
	text = strings.ReplaceAll(text, `"policy":""`, `"policy":"{\"Statement\":{\"Effect\":\"Allow\",\"Principal\":\"*\",\"Action\":\"*\",\"Resource\":\"*\"}}"`)
	if err := json.Unmarshal([]byte(text), &state); err != nil {
		t.Fatal(err)
	}
	var changes []string
	for _, m := range append(state.Values.Root.Children, state.Values.Root) {
		for _, r := range m.Resources {
			action, after := "no-op", string(r.Values)
			if slices.Contains(deleted, r.Address) {
				action, after = "delete", "null"
			}
			changes = append(changes, fmt.Sprintf(`{"address":%q,"module_address":%q,"mode":%q,"type":%q,"name":%q,"change":{"actions":[%q],"before":%s,"after":%s}}`,
				r.Address, m.Address, r.Mode, r.Type, r.Name, action, r.Values, after))
		}
	}
	return `{"format_version":"1.2","prior_state":` + text + `,"resource_changes":[` + strings.Join(changes, ",") + `]}`
}

func TestWhatAPlanDeletesIsGone(t *testing.T) {
	const queue = `module.queue["healthy"].aws_sqs_queue.this`
	for deleted, want := range map[string]string{
		"": "",
		`module.queue["healthy"].aws_sqs_queue_policy.this`:                "queue-policy=failed",
		`module.rules["healthy"].aws_cloudwatch_event_target.this["spot"]`: "rule-target=failed",
	} {
		if got, text := findings(t, later(t, deleted)); got[queue] != want {
			t.Errorf("without %s: got %q, want %q\n%s", deleted, got[queue], want, text)
		}
	}
}

// copies returns a plan with the fixture's as a module, as often as it takes to have some number of resources.
func copies(tb testing.TB, resources int) string {
	var plan struct {
		Changes       []json.RawMessage `json:"resource_changes"`
		Configuration struct {
			Root json.RawMessage `json:"root_module"`
		}
	}
	if err := json.Unmarshal([]byte(fixture(tb, "plan.json")), &plan); err != nil {
		tb.Fatal(err)
	}
	name := regexp.MustCompile(`("after":\{.*?"(?:name|rule)":")(\w+")`)
	changes := make([]string, resources)
	for i := range changes {
		n, text := i/len(plan.Changes), string(plan.Changes[i%len(plan.Changes)])
		module := fmt.Sprintf("module.copy[%d]", n)
		if !strings.Contains(text, `"module_address"`) {
			text = strings.Replace(text, `"mode"`, `"module_address":"`+module+`","mode"`, 1)
		} else {
			text = strings.Replace(text, `"module_address":"`, `"module_address":"`+module+".", 1)
		}
		changes[i] = name.ReplaceAllString(strings.Replace(text, `"address":"`, `"address":"`+module+".", 1), fmt.Sprintf("${1}c%d-$2", n))
	}
	all := "[" + strings.Join(changes, ",") + "]"
	// A real plan says everything twice.
	return `{"format_version":"1.2","planned_values":` + all + `,"resource_changes":` + all +
		`,"configuration":{"root_module":{"module_calls":{"copy":{"module":` + string(plan.Configuration.Root) + `}}}}}`
}

func TestCopiesOfAModuleStayApart(t *testing.T) {
	got, text := findings(t, copies(t, 300))
	for queue, want := range cases() {
		if want == "" && !strings.Contains(queue, "opaque") || strings.HasPrefix(want, "rule-enabled") {
			if found, ok := got["module.copy[1]."+queue]; !ok || found != want {
				t.Errorf("%s: got %q, want %q\n%s", queue, found, want, text)
			}
		}
	}
}

// Every resource of this plan is part of a pipeline, which is the worst case.
func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{1250, 5000, 20000} {
		text := copies(b, n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				report, err := examine(text)
				if err != nil || report.Text(false) == "" {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f, "plan.json"))
	f.Add(fixture(f, "state.json"))
	f.Add(save(f, sources(f)))
	f.Fuzz(func(t *testing.T, text string) {
		if report, err := examine(text); err == nil && report.Results == nil {
			t.Error("neither an error nor a result")
		}
	})
}

func TestFixesAddTheAccountsDataSourceOnlyOnce(t *testing.T) {
	const policy = `{"Statement":[{"Effect":"Allow","Principal":"*","Action":"sqs:PurgeQueue","Resource":"*"},
		{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:SendMessage","Resource":"*"}]}`
	queue := func(name string) string {
		return fmt.Sprintf(`{"address":"aws_sqs_queue.%[1]s","mode":"managed","type":"aws_sqs_queue","name":%[1]q,
			"values":{"arn":"arn:aws:sqs:us-east-1:111122223333:%[1]s","name":%[1]q,"policy":%[2]q}}`, name, policy)
	}
	const pasted = `,{"address":"data.aws_caller_identity.notices","mode":"data","type":"aws_caller_identity",
		"name":"notices","values":{"account_id":"111122223333"}}`
	for more, want := range map[string]int{"": 1, pasted: 0} {
		_, text := findings(t, `{"format_version":"1.0","values":{"root_module":{"resources":[`+
			queue("interruptions")+","+queue("karpenter")+more+`]}}}`)
		uses := strings.Count(text, "data.aws_caller_identity.notices.account_id")
		if got := strings.Count(text, `data "aws_caller_identity" "notices" {}`); got != want || uses != 2 {
			t.Errorf("it is added %d times for %d uses, want %d for 2:\n%s", got, uses, want, text)
		}
	}
}
