package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vacate/vacate/internal/doctor/access"
	"github.com/vacate/vacate/internal/doctor/partial"
)

// A door is a resource with a policy of its own: a queue or a topic.
type door struct {
	Origin
	arn, url, action, unseen string
	policies                 []Policy
}

func (q *Queue) door() door { return door{q.Origin, q.ARN, q.URL, send, q.Unseen, q.Policies} }
func (t *Topic) door() door { return door{t.Origin, t.ARN, "", publish, t.Unseen, t.Policies} }

func (x *exam) queuePolicy(p *pipeline, r *route) Result {
	return x.admits(p.door(), x.last(r), p)
}

// admits judges a door's policy. A role needs no Allow there, since its own policy can give that.
func (x *exam) admits(d door, c caller, p *pipeline) Result {
	switch {
	case d.policies == nil && d.unseen != "":
		return d.is(Unknown, "its policy was not seen: %s", d.unseen)
	case d.policies == nil && c.role != nil:
		return pass()
	case d.policies == nil:
		return d.is(Failed, "it has no policy, so %s may not send to it", c).fix(x.allow(d, Policy{}, c, p))
	}
	first := x.judgePolicy(d, d.policies[0], c, p)
	for _, rival := range d.policies[1:] {
		if other := x.judgePolicy(d, rival, c, p); other.truth() != first.truth() && min(other.truth(), first.truth()) == partial.No {
			return d.is(Failed, "it is given two policies, %s and %s. Each replaces the other, and one shuts %s out", d.policies[0].Label, rival.Label, c).
				so("Notices are lost whenever that one is applied last.").fix("# merge their statements into one policy")
		}
	}
	return first
}

func (x *exam) judgePolicy(d door, policy Policy, c caller, p *pipeline) Result {
	r := x.request(c, d.action, d.arn)
	denied, i := policy.Denies(r)
	allowed := max(policy.Allows(r), partial.Of(c.role != nil))
	switch {
	case denied == partial.Yes:
		return policy.is(Failed, "%s denies %s to %s", policy.Name(i), d.action, c).fix(x.exempt(d, policy, i, c))
	case allowed == partial.No:
		return x.refusal(d, policy, r, c, p)
	case denied == partial.Maybe:
		return policy.is(Unknown, "%s may deny %s to %s: %s", policy.Name(i), d.action, c, openPart(policy.Statements[i].Fit(r)))
	case allowed == partial.Maybe && policy.Unseen != "":
		return policy.is(Unknown, "the policy was not seen: %s", policy.Unseen)
	case allowed == partial.Maybe:
		i, fit := policy.Closest(r)
		return policy.is(Unknown, "%s may or may not let %s send: %s", policy.Name(i), c, openPart(fit))
	}
	return pass()
}

func openPart(f access.Fit) string {
	switch {
	case f.Condition == partial.Maybe:
		return "whether its condition on " + f.Key + " holds is not known here"
	case f.Resource == partial.Maybe:
		return "its resource " + later
	}
	return "a part of it " + later
}

// refusal names the part that keeps the closest Allow from applying.
func (x *exam) refusal(d door, policy Policy, r access.Request, c caller, p *pipeline) Result {
	i, fit := policy.Closest(r)
	if i < 0 {
		return policy.is(Failed, "no statement allows %s to %s", d.action, c.service).fix(x.allow(d, policy, c, p))
	}
	s := policy.Statements[i]
	if fit.Resource == partial.No && min(fit.Principal, fit.Action) != partial.No {
		found := policy.is(Failed, "%s is for another resource than %s", policy.Name(i), d.Label)
		if !slices.ContainsFunc(s.Resource, func(r string) bool { return Service(r) != "" }) {
			found.Message = policy.Name(i) + " has a name or a URL for its resource, and must have the ARN"
		}
		if s.Resource == nil && s.NotResource == nil {
			// AWS's documents disagree on what such a statement grants. Adding the resource is harmless either way.
			found.Message = policy.Name(i) + " names no resource, so it most likely grants nothing: this is the likely cause of failed deliveries"
		}
		return found.fix(x.nameResource(d, policy, i))
	}
	var why string
	switch {
	case fit.Principal == partial.No:
		why = "is not for the service " + c.service
	case fit.Action == partial.No:
		why = "does not cover " + d.action
	default:
		why = fmt.Sprintf("has a condition on %s that %s does not meet", fit.Key, c)
		if strings.EqualFold(fit.Key, "aws:SourceArn") && c.service == eventBridge {
			why = "has a condition on " + fit.Key + " that leaves out the rule's ARN"
		}
	}
	return policy.is(Failed, "%s %s", policy.Name(i), why).fix(x.allow(d, policy, c, p))
}

func (x *exam) queueKey(p *pipeline, r *route) Result {
	if p.Unseen != "" {
		return p.is(Unknown, "its encryption was not seen: %s", p.Unseen)
	}
	if p.Key == "" {
		return Result{Status: OK, Message: "the queue has no KMS key; SQS-managed encryption needs no setup"}
	}
	return x.encrypts(p.Origin, x.key(p.Key), x.last(r), x.managedEncryption(p))
}

// encrypts judges whether a caller can write to a resource under a key.
func (x *exam) encrypts(o Origin, k *Key, c caller, withoutKey string) Result {
	switch {
	case k.AWSManaged && c.role != nil:
		return o.is(Unknown, "it is encrypted with the AWS-managed key %s, and AWS does not say whether a service's role can use that", k.Label)
	case k.AWSManaged:
		return o.is(Failed, "it is encrypted with the AWS-managed key %s, which %s cannot use and whose policy cannot be edited", k.Label, c).fix(withoutKey)
	case k.Enabled == partial.No:
		return k.is(Failed, "the key of %s is not enabled", o.Label).
			fix(x.edit(k.Origin, "is_enabled = true", "Enabled: true", x.aws("kms", "enable-key", "--key-id", k.ARN)))
	}
	return x.usesKey(o, k, c, encrypt, decrypt)
}

func (x *exam) usesKey(o Origin, k *Key, c caller, actions ...string) Result {
	worst := partial.Yes
	for _, action := range actions {
		keyEnd, roleEnd := k.Policy.Permits(x.request(c, action, k.ARN)), partial.Yes
		if c.role != nil {
			keyEnd, roleEnd = x.mayUse(c.role, action, k)
		}
		switch {
		case keyEnd == partial.No:
			return cmp.Or(k.Policy.Origin, k.Origin).is(Failed, "the key's policy does not allow %s to %s", action, c).fix(x.allowKey(k, c, actions))
		case roleEnd == partial.No:
			return c.role.is(Failed, "it is not allowed %s on the key of %s", action, o.Label).fix(x.grant(c.role, k.Origin, k.ARN, actions))
		}
		worst = min(worst, keyEnd, roleEnd)
	}
	switch {
	case worst == partial.Yes:
		return pass()
	case k.Policy.Unseen != "":
		return o.is(Unknown, "the policy of its key was not seen: %s", k.Policy.Unseen)
	case c.role != nil:
		return c.role.is(Unknown, "it may or may not use the key of %s: %s", o.Label, c.role.why())
	}
	return k.is(Unknown, "its policy may or may not let %s use it: that depends on a condition that AWS may not supply to KMS, or on a value that is not known here", c)
}

func (x *exam) targetRole(p *pipeline, r *route) Result {
	if r.target == nil || r.target.Role == "" {
		return Result{}
	}
	return x.sendsAsRole(p, r)
}

func (x *exam) hookRole(p *pipeline, r *route) Result {
	if r.hook == nil {
		return Result{}
	}
	if r.hook.Role == "" {
		return r.hook.is(Failed, "it has a target, but no role to send with").
			fix(x.edit(r.hook.Origin, "# set role_arn, or remove notification_target_arn", "# set RoleARN, or remove NotificationTargetARN", ""))
	}
	return x.sendsAsRole(p, r)
}

func (x *exam) sendsAsRole(p *pipeline, r *route) Result {
	c, d := x.first(r), p.door()
	if r.topic != nil {
		d = r.topic.door()
	}
	assume := x.request(caller{service: c.service}, "sts:AssumeRole", "")
	if delete(assume.Context, "aws:sourcearn"); r.rule != nil {
		assume.Context["aws:sourcearn"] = []string{r.rule.ARN}
	}
	trusts, may := c.role.Trust.Permits(assume), x.may(c.role, d.action, d.arn, d.policies)
	switch {
	case trusts == partial.No:
		return c.role.is(Failed, "it does not trust %s", c.service).fix(x.trust(c.role, access.Statement{
			Effect: "Allow", Principal: access.Principals{"Service": {c.service}}, Action: access.List{"sts:AssumeRole"},
		}))
	case may == partial.No:
		return c.role.is(Failed, "it is not allowed %s on %s", d.action, d.Label).fix(x.grant(c.role, d.Origin, d.arn, []string{d.action}))
	case min(trusts, may) == partial.Maybe:
		return c.role.is(Unknown, "it may or may not send to %s: %s", d.Label, c.role.why())
	}
	return pass()
}

func (x *exam) topicAccess(p *pipeline, r *route) Result {
	if r.topic == nil {
		return Result{}
	}
	t, c := r.topic, x.first(r)
	if found := x.admits(t.door(), c, p); found.Status != OK || t.Key == "" {
		return found
	}
	if k := x.key(t.Key); !k.AWSManaged || c.role == nil {
		return x.encrypts(t.Origin, k, c, x.edit(t.Origin, "# remove kms_master_key_id", "# remove KmsMasterKeyId",
			x.aws("sns", "set-topic-attributes", "--topic-arn", t.ARN, "--attribute-name", "KmsMasterKeyId", "--attribute-value", "")))
	}
	// Every role of the account may use an AWS-managed key through its service.
	return pass()
}

func (x *exam) topicSubscription(p *pipeline, r *route) Result {
	switch {
	case r.topic == nil:
		return Result{}
	case r.sub == nil && r.guessed:
		return r.topic.is(Unknown, "its subscriptions were not seen: %s", r.topic.Unseen)
	case r.sub == nil:
		return r.topic.is(Failed, "nothing is subscribed to it").fix(x.subscribe(r.topic, p))
	case r.guessed:
		return r.sub.is(Unknown, "its endpoint %s; the other checks take it to be this queue", later)
	case r.sub.Unseen != "":
		return r.sub.is(Unknown, "its filter was not seen: %s", r.sub.Unseen)
	case slices.Contains([]string{"", "{}"}, r.sub.Filter):
		return pass()
	case r.sub.FiltersBody || !partial.Known(r.sub.Filter) || strings.Contains(r.sub.Filter, `"exists"`):
		return r.sub.is(Unknown, "it has a filter policy, which is not examined")
	}
	return r.sub.is(Failed, "it filters on message attributes, and a notice has none").fix(x.edit(r.sub.Origin, "# remove filter_policy", "# remove FilterPolicy",
		x.aws("sns", "set-subscription-attributes", "--subscription-arn", r.sub.ARN, "--attribute-name", "FilterPolicy", "--attribute-value", "{}")))
}
