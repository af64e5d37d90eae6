package doctor

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vacate/vacate/internal/infra/doctor/access"
)

const isService, principalARN = "aws:PrincipalIsAWSService", "aws:PrincipalArn"

// whole goes before a command that sets a policy to today's with one change, and so would undo another such change.
const whole = "# this sets the whole policy: run the doctor again before the next fix to it\n"

// replace is the command that sets a destination's whole policy, which is the only way to change a part of it.
func (x *exam) replace(to destination, statements []access.Statement, more ...statement) string {
	for _, s := range more {
		statements = append(slices.Clip(statements), s.plain())
	}
	switch text := (access.Document{Statements: statements}).JSON(); to.action {
	case publish:
		return whole + x.setInSNS("topic", to.arn, "Policy", text)
	case decrypt:
		return whole + x.aws("kms", "put-key-policy", "--key-id", to.arn, "--policy-name", "default", "--policy", text)
	default:
		return whole + x.setQueueAttributes(to.url, compact(map[string]string{"Policy": text}))
	}
}

// own is how a destination's policy names it. There * means just that, and serves where a reference cannot: a block
// cannot refer to itself.
func (d *draft) own(to destination) string {
	if d.Language != CLI && (to.Ref == "" || d.at == to.Origin || (d.at.Ref != "" && d.at.Module != to.Module)) {
		return `"*"`
	}
	return d.arn(to.Origin, to.arn)
}

// allow admits all of the pipeline's senders of the caller's service at once, so that one fix serves every route.
func (x *exam) allow(to destination, policy Policy, c caller, p *pipeline) string {
	key := [4]string{p.ARN, to.arn, policy.Label, c.service}
	if x.allows[key] == "" && policy.Label == "" {
		x.allows[key] = x.newPolicy(to, p)
	} else if x.allows[key] == "" {
		d := x.editing(policy.Origin)
		add := d.admit(to, c.service, p)
		x.allows[key] = d.extend(add, "", x.replace(to, policy.Statements, add))
	}
	return x.allows[key]
}

// maxSources is more than a queue's policy has room for.
const maxSources = 50

// admit names the rules or the topics that may send, if they are all in the policy's module.
func (d *draft) admit(to destination, service string, p *pipeline) statement {
	s := statement{principalType: "Service", principal: d.literal(service), actions: []string{to.action}}
	s.resource = d.own(to)
	var sources []string
	for _, r := range p.routes {
		var source Origin
		var arn string
		switch {
		case service == sns && r.topic != nil:
			source, arn = r.topic.Origin, r.topic.ARN
		case service == eventBridge && r.rule != nil:
			source, arn = r.rule.Origin, r.rule.ARN
		default:
			continue
		}
		if len(sources) == maxSources || (d.Language != CLI && (source.Ref == "" || source.Module != d.at.Module)) {
			return s
		}
		sources = appendNew(sources, d.arn(source, arn))
	}
	s.conditions = []condition{{"ArnEquals", "aws:SourceArn", sources}}
	return s
}

// denyOthers spares AWS's services, which need an Allow, and the roles that bring notices.
func (d *draft) denyOthers(p *pipeline) statement {
	s := statement{deny: true, principalType: "AWS", principal: d.literal("*"), actions: []string{send}}
	s.resource, s.conditions = d.own(p.destination()), []condition{{"Bool", isService, []string{d.literal("false")}}}
	var roles []string
	seen := map[string]bool{}
	for _, r := range p.routes {
		if role := d.lastSender(r).role; role != nil && role.ARN != "" && !seen[role.ARN] {
			roles, seen[role.ARN] = append(roles, d.arn(role.Origin, role.ARN)), true
		}
	}
	if roles != nil {
		s.conditions = append(s.conditions, condition{"ArnNotEquals", principalARN, roles})
	}
	return s
}

// denyOutsiders takes actions from everyone of another account.
func (d *draft) denyOutsiders(p *pipeline, actions []string) statement {
	s := statement{deny: true, principalType: "AWS", principal: d.literal("*"), actions: actions}
	s.resource = d.own(p.destination())
	s.conditions = []condition{{"StringNotEquals", "aws:PrincipalAccount", []string{d.account()}}}
	return s
}

// newPolicy is the first of a topic or a queue. It serves every sender, since a second would replace it.
func (x *exam) newPolicy(to destination, p *pipeline) string {
	d, name := x.adding(to.Origin), x.name(to.Origin, "access")
	if to.action == publish {
		s, topic := d.admit(to, eventBridge, p), d.arn(to.Origin, to.arn)
		return d.add(d.block("aws_sns_topic_policy", name, "arn", topic, "policy", "jsonencode("+document(s)+")"),
			resource(name, "AWS::SNS::TopicPolicy", "Topics: ["+topic+"]", "PolicyDocument: "+document(s)),
			x.replace(to, nil, s))
	}
	var all []statement
	for _, service := range []string{eventBridge, sns} {
		isFrom := func(r *route) bool { return x.isFromService(r) && x.lastSender(r).service == service }
		if slices.ContainsFunc(p.routes, isFrom) {
			all = append(all, d.admit(to, service, p))
		}
	}
	if all == nil {
		all = append(all, d.denyOthers(p))
	}
	url, source := d.ref(to.Origin, "url"), "data.aws_iam_policy_document."+name+".json"
	return d.add(
		nest(`data "aws_iam_policy_document" `+compact(name), each(all, statement.block, "\n"))+"\n"+
			d.block("aws_sqs_queue_policy", name, "queue_url", url, "policy", source),
		resource(name, "AWS::SQS::QueuePolicy", "Queues: ["+url+"]", "PolicyDocument: "+document(all...)),
		x.replace(to, nil, all...))
}

func (x *exam) nameResource(to destination, policy Policy, i int) string {
	d := x.editing(policy.Origin)
	changed, arn, in := slices.Clone(policy.Statements), d.own(to), "# in its "+policy.Name(i)+"\n"
	changed[i].Resource, changed[i].NotResource = access.List{to.arn}, nil
	return d.amend(in+"resources = ["+arn+"]", in+x.pick("Resource = ", "Resource: ", "")+arn, x.replace(to, changed))
}

// exempt keeps a Deny as it is for everyone but the caller.
func (x *exam) exempt(to destination, policy Policy, i int, c caller) string {
	d := x.editing(cmp.Or(policy.Origin, to.Origin))
	changed, conditions := slices.Clone(policy.Statements), access.Conditions{}
	for op, keys := range changed[i].Condition {
		conditions[op] = maps.Clone(keys)
	}
	changed[i].Condition = conditions
	if slices.Equal(conditions["Bool"]["aws:SecureTransport"], access.List{"true"}) {
		in := "# in its " + policy.Name(i) + ", deny what is not TLS instead of what is\n"
		conditions["Bool"]["aws:SecureTransport"] = access.List{"false"}
		return d.amend(in+`values = ["false"]`, in+`"aws:SecureTransport": "false"`, x.replace(to, changed))
	}
	add := condition{"BoolIfExists", isService, []string{x.literal("false")}}
	if c.role != nil {
		add = condition{"ArnNotEquals", principalARN, []string{d.arn(c.role.Origin, c.role.ARN)}}
	}
	if conditions[add.operator] == nil {
		conditions[add.operator] = map[string]access.List{}
	}
	conditions[add.operator][add.key] = slices.Concat(conditions[add.operator][add.key], add.values)
	in := "# add to the conditions of its " + policy.Name(i) + "\n"
	return d.amend(in+add.block(), in+add.flow(), x.replace(to, changed))
}

// allowKey lets a service in by name. A file's role is let in through its account, and by a policy of its own: the role
// often refers to the key, which then cannot refer to the role.
func (x *exam) allowKey(k *Key, c caller, actions []string) string {
	d := x.editing(cmp.Or(k.Policy.Origin, k.Origin))
	s := statement{principalType: "Service", principal: x.literal(c.service), actions: actions, resource: x.literal("*")}
	var more string
	if c.role != nil && x.Language == CLI {
		s.principalType, s.principal = "AWS", c.role.ARN
	} else if c.role != nil {
		s.principalType, s.principal = "AWS", d.account()
		more = between + x.grant(c.role, k.Origin, k.ARN, actions)
	}
	if k.Policy.Label == "" && x.Language != CLI {
		own := statement{principalType: "AWS", principal: d.account(), actions: []string{"kms:*"}, resource: s.resource}
		return d.edit("policy = jsonencode("+document(own, s)+")", "KeyPolicy: "+document(own, s), "") + more
	}
	return d.extend(s, "the key's policy", x.replace(k.destination(), k.Policy.Statements, s)) + more
}
