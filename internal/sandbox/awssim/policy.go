package awssim

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A grant is an Allow statement.
type grant struct {
	Effect           string
	Action, Resource []string
	Condition        map[string]map[string][]string
}

// Enforce denies every call that an IAM policy does not allow. It refuses a policy with anything that it could misjudge:
// it knows Allow, lists, wildcards and StringEquals.
func (s *Sim) Enforce(policy string) error {
	var document struct {
		Version   string
		Statement []struct {
			Sid string
			grant
		}
	}
	decoder := json.NewDecoder(strings.NewReader(policy))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document); err != nil {
		return fmt.Errorf("reading the policy: %w", err)
	}
	grants := []grant{}
	for _, st := range document.Statement {
		if st.Effect != "Allow" || len(st.Condition) > min(1, len(st.Condition["StringEquals"])) {
			return fmt.Errorf("statement %s is not an Allow under StringEquals", st.Sid)
		}
		grants = append(grants, st.grant)
	}
	s.grant(grants)
	return nil
}

// Allow is Enforce for a policy of some actions on every resource. Allow("*") returns to the default.
func (s *Sim) Allow(actions ...string) { s.grant([]grant{{Action: actions, Resource: []string{"*"}}}) }

func (s *Sim) grant(grants []grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants = grants
	s.faultsChanged.wake()
}

func (s *Sim) authorize(c call) *refusal {
	if s.grants == nil {
		return nil
	}
	// Describe actions cannot be limited to a resource.
	resource, key := "*", ""
	if c.service == SQS {
		var in sqsRequest
		_ = json.Unmarshal(c.body, &in) // A body that cannot be read names no queue that is allowed.
		name := path.Base(in.QueueURL + "/" + in.QueueName)
		if resource = arn(SQS, name); s.queues[name] != nil && c.operation == "ReceiveMessage" {
			key = s.queues[name].spec.Key
		}
	} else if !strings.HasPrefix(c.operation, "Describe") {
		resource = groupARN(c.form.Get("AutoScalingGroupName"))
	}
	context := map[string]string{"aws:RequestedRegion": Region}
	if !s.allows(c.permission(), resource, context) {
		return denied(c)
	}
	if context["kms:ViaService"] = "sqs." + Region + ".amazonaws.com"; key != "" && !s.allows("kms:Decrypt", key, context) {
		return &refusal{status: 400, code: "KMS.AccessDeniedException", shape: "KmsAccessDenied", message: "Not authorized to perform kms:Decrypt on " + key}
	}
	return nil
}

func (s *Sim) allows(action, resource string, context map[string]string) bool {
	return slices.ContainsFunc(s.grants, func(g grant) bool {
		for key, values := range g.Condition["StringEquals"] {
			if !slices.Contains(values, context[key]) {
				return false
			}
		}
		return matchesAny(g.Action, action) && matchesAny(g.Resource, resource)
	})
}

// matchesAny knows the wildcards * and ?.
func matchesAny(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern == "*" || !strings.ContainsAny(pattern, "*?") {
			return pattern == "*" || pattern == value
		}
		return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(value)
	})
}
