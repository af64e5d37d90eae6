package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vacate/vacate/internal/infra/doctor/access"
	"github.com/vacate/vacate/internal/infra/doctor/partial"
)

// queueSenders asks whether a role that may send to any queue of the account may send to this one. It says nothing of a
// policy that was not seen or is missed, which queue-policy reports.
func (x *exam) queueSenders(p *pipeline) []Result {
	if p.Policies == nil && (p.Unseen != "" || slices.ContainsFunc(p.routes, x.isFromService)) {
		return nil
	}
	r, policies := x.fromStranger(send, p), p.Policies
	if policies == nil {
		policies = []Policy{{}}
	}
	const harm = "A forged Spot notice has a Node's pods deleted in spite of their PDBs."
	for _, policy := range policies {
		switch denied, _ := policy.Denies(r); {
		case policy.Unseen == "" && policy.Permits(x.fromOutside(r)) == partial.Yes:
			return []Result{cmp.Or(policy.Origin, p.Origin).
				is(Warning, "it is public: it allows %s to anyone, in any AWS account", send).
				so(harm).fix(x.shutOut(p, policy))}
		case denied == partial.No && policy.Unseen == "":
			return []Result{cmp.Or(policy.Origin, p.Origin).
				is(Warning, "any principal of the account with %s may send to it", send).
				so(harm).fix(x.shutOut(p, policy))}
		case denied != partial.Yes:
			return nil
		}
	}
	return []Result{pass()}
}

// queuePrivate asks whether anyone in another account may take a notice before the reader does.
func (x *exam) queuePrivate(p *pipeline) []Result {
	if p.Policies == nil && p.Unseen != "" {
		return nil
	}
	actions := []string{receive, remove, "sqs:ChangeMessageVisibility", "sqs:PurgeQueue"}
	for _, policy := range p.Policies {
		open := slices.DeleteFunc(slices.Clone(actions), func(action string) bool {
			return policy.Permits(x.fromOutside(x.fromStranger(action, p))) != partial.Yes
		})
		if policy.Unseen != "" {
			return nil
		} else if len(open) > 0 {
			d := x.editing(policy.Origin)
			deny := d.denyOutsiders(p, open)
			return []Result{cmp.Or(policy.Origin, p.Origin).
				is(Warning, "it is public: it allows %s to anyone, in any AWS account", strings.Join(open, ", ")).
				so("A notice that someone else takes drains no Node. The fix shuts out a reader in another account too.").
				fix(d.extend(deny, "", x.replace(p.destination(), policy.Statements, deny)))}
		}
	}
	return []Result{pass()}
}

// fromStranger returns the request of a role of the account that no policy names.
func (x *exam) fromStranger(action string, p *pipeline) access.Request {
	r := x.request(caller{role: &Role{ARN: x.ARN("iam", "role/a-stranger")}}, action, p.ARN)
	r.Context["aws:sourcearn"], r.Context["aws:sourceaccount"] = nil, nil
	return r
}

// fromOutside returns a role's request as its namesake in another account would make it.
func (x *exam) fromOutside(r access.Request) access.Request {
	// An account that the file does not name would match any number, but nothing with a slash.
	const other = "99999/999999"
	moved := strings.NewReplacer(":"+x.Account+":", ":"+other+":").Replace
	r.Principal, r.Accounts = moved(r.Principal), []string{moved(x.ARN("iam", "root")), other}
	r.Context = maps.Clone(r.Context)
	r.Context["aws:principalarn"], r.Context["aws:principalaccount"] = []string{r.Principal}, []string{other}
	return r
}

func (x *exam) shutOut(p *pipeline, policy Policy) string {
	const care = "# this shuts out any user or role that sends to the queue, unless it is named here\n"
	if policy.Label == "" {
		return care + x.pick("\n", "\n", "") + x.newPolicy(p.destination(), p)
	}
	d := x.editing(policy.Origin)
	deny := d.denyOthers(p)
	return care + d.extend(deny, "", x.replace(p.destination(), policy.Statements, deny))
}

func (x *exam) isFromService(r *route) bool { return x.lastSender(r).role == nil }
