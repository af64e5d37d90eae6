package awssim

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

const maxGroupInstances = 50

func (s *Sim) serveAutoScaling(c call) ([]byte, *refusal) {
	switch c.operation {
	case "DescribeLifecycleHooks":
		return s.describeHooks(c)
	case "DescribeAutoScalingInstances":
		return s.describeMembers(c)
	case "RecordLifecycleActionHeartbeat":
		a, refused := s.activeAction(c)
		if refused != nil {
			return nil, refused
		}
		a.Heartbeats = append(a.Heartbeats, time.Now())
	case "CompleteLifecycleAction":
		result := Result(c.form.Get("LifecycleActionResult"))
		if result != Continue && result != Abandon {
			return nil, invalid("LifecycleActionResult must be CONTINUE or ABANDON")
		}
		a, refused := s.activeAction(c)
		if refused != nil {
			return nil, refused
		}
		s.end(a, Completed, result)
	default:
		return nil, unsupported(c)
	}
	return fmt.Appendf(nil, "<%[1]sResponse><%[1]sResult/></%[1]sResponse>", c.operation), nil
}

func (s *Sim) activeAction(c call) (*action, *refusal) {
	token, id := c.form.Get("LifecycleActionToken"), c.form.Get("InstanceId")
	candidates, sought := s.actions[id], "instance ID "+id
	switch {
	case token == "" && id == "":
		return nil, invalid("Either LifecycleActionToken or InstanceId must be specified")
	case token != "" && len(token) != 36:
		return nil, invalid("1 validation error detected: Value at 'lifecycleActionToken' failed to satisfy constraint: Member must have length equal to 36")
	case token != "":
		candidates, sought = []*action{s.tokens[token]}, "token "+token
	}
	for _, a := range candidates {
		if a != nil && a.Outcome == Waiting && (id == "" || id == a.InstanceID) &&
			a.Group == c.form.Get("AutoScalingGroupName") && a.Hook.Name == c.form.Get("LifecycleHookName") {
			return a, nil
		}
	}
	return nil, invalid("No active Lifecycle Action found with " + sought)
}

func (s *Sim) describeHooks(c call) ([]byte, *refusal) {
	name, wanted := c.form.Get("AutoScalingGroupName"), c.list("LifecycleHookNames.member")
	group, ok := s.groups[name]
	if !ok {
		return nil, invalid("AutoScalingGroup name not found - AutoScalingGroup '" + name + "' not found")
	}
	type hook struct {
		AutoScalingGroupName, LifecycleHookName, LifecycleTransition string
		HeartbeatTimeout, GlobalTimeout                              int
		DefaultResult                                                Result
		NotificationMetadata                                         string `xml:",omitempty"`
	}
	var out struct {
		XMLName xml.Name `xml:"DescribeLifecycleHooksResponse"`
		Hooks   []hook   `xml:"DescribeLifecycleHooksResult>LifecycleHooks>member"`
	}
	for _, h := range group.Hooks {
		if len(wanted) == 0 || slices.Contains(wanted, h.Name) {
			out.Hooks = append(out.Hooks, hook{name, h.Name, h.transition(),
				int(h.HeartbeatTimeout.Seconds()), int(h.globalTimeout().Seconds()), h.DefaultResult, h.Metadata})
		}
	}
	return toXML(out), nil
}

func (s *Sim) describeMembers(c call) ([]byte, *refusal) {
	ids := c.list("InstanceIds.member")
	if len(ids) > maxGroupInstances {
		return nil, invalid("The number of instance ids that may be passed in is limited to 50")
	}
	limit, err := strconv.Atoi(cmp.Or(c.form.Get("MaxRecords"), "50"))
	if err != nil || limit < 1 || limit > maxGroupInstances {
		return nil, invalid("MaxRecords must be between 1 and 50")
	}
	if len(ids) == 0 {
		ids = slices.Collect(maps.Keys(s.instances))
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		in, ok := s.instances[id]
		return !ok || in.Group == "" || in.LifecycleState == leftGroup
	})
	type member struct {
		ID                                     string `xml:"InstanceId"`
		AutoScalingGroupName, AvailabilityZone string
		InstanceType, LifecycleState           string
		HealthStatus                           string
		ProtectedFromScaleIn                   bool
	}
	var out struct {
		XMLName xml.Name `xml:"DescribeAutoScalingInstancesResponse"`
		Result  struct {
			Members   []member `xml:"AutoScalingInstances>member"`
			NextToken string   `xml:",omitempty"`
		} `xml:"DescribeAutoScalingInstancesResult"`
	}
	ids, out.Result.NextToken = page(ids, c.form.Get("NextToken"), limit)
	for _, id := range ids {
		in := s.instances[id]
		out.Result.Members = append(out.Result.Members, member{id, in.Group, in.Zone, in.Type, in.LifecycleState, "HEALTHY", false})
	}
	return toXML(out), nil
}

func invalid(message string) *refusal { return badRequest("ValidationError", message) }
