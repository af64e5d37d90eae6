package policy_test

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
)

// A successor is a pod that is not on the scene's Node: one that replaces another, or was elsewhere all along.
type successor struct {
	of       string
	workload record.Workload
	created  time.Time
}

// of makes a pod a ready one of a workload.
func of(kind, name string) func(*policy.Pod) {
	return func(p *policy.Pod) {
		p.Workload, p.Owner, p.Ready = record.Workload{Kind: kind, Namespace: "ns", Name: name}, name, true
	}
}

// elsewhere gives the first pod's workload some ready pods on other Nodes.
func (s *scene) elsewhere(pods int) {
	for i := range pods {
		s.successors = append(s.successors, successor{string(rune('A' + i)), s.Pods[0].Workload, at(-hour)})
	}
	s.deployment.Replicas += pods
}

func (s *scene) succeed(pod policy.Pod) {
	if !slices.ContainsFunc(s.successors, func(next successor) bool { return next.of == pod.UID }) && s.deployment.Failure == "" {
		s.successors = append(s.successors, successor{pod.UID, pod.Workload, s.now})
	}
}

func (x sceneSteps) ReadWorkloads(_ context.Context, s policy.ReadWorkloads) (policy.Survey, policy.Result) {
	now := x.now
	if x.looks++; x.looks == 1 {
		now = now.Add(-x.listAge)
	}
	survey := policy.Survey{Workloads: map[record.Workload]policy.Replicas{}, Leaving: policy.LeavingAmong([]*policy.Node{&x.Node})}
	if x.unlisted {
		survey.Leaving = nil
	}
	for _, w := range s.Workloads {
		found := policy.Replicas{At: now}
		if w.Kind == record.Deployment {
			found.Deployment = new(x.deployment)
		}
		for _, p := range x.Pods {
			r := policy.Replica{UID: p.UID, Node: x.Node.Name, Created: p.Created, Changed: p.Created, Active: p.KillAt.IsZero(), Ready: p.Ready, Released: !p.Released.IsZero()}
			if !r.Active {
				r.Changed = p.StopBegan
			}
			if p.Workload == w.Workload {
				found.Pods = append(found.Pods, r)
			}
		}
		for _, next := range x.successors {
			r, bound := policy.Replica{UID: "after " + next.of, Created: next.created, Changed: next.created, Active: true}, next.created
			if old := bound.Before(at(0)); !old && bound.Before(at(x.roomAt)) {
				bound = at(x.roomAt)
			}
			if !now.Before(bound) {
				r.Node = "other"
			}
			if ready := bound.Add(x.startTime); !now.Before(ready) && (x.startTime > 0 || bound.Before(at(0))) {
				r.Ready, r.Changed = true, ready
			}
			if r.Released = x.returning && next.created.Before(at(0)); next.workload == w.Workload {
				found.Pods = append(found.Pods, r)
			}
		}
		survey.Workloads[w.Workload] = found
	}
	return survey, done()
}

// marked requires the Node to say that there is something to undo.
func (x sceneSteps) marked(verb string, pod policy.Pod) {
	if x.note("%s %s", verb, pod.Name); x.Node.Record.Marks.Replacing.IsZero() {
		x.t.Errorf("%s %s, and the Node does not say so", verb, pod.Name)
	}
}

func (x sceneSteps) ReleasePod(_ context.Context, s policy.ReleasePod) policy.Result {
	x.marked("release", s.Pod)
	x.find(s.Pod).Released = x.now
	x.succeed(s.Pod)
	return done()
}

func (x sceneSteps) ReturnPod(_ context.Context, s policy.ReturnPod) policy.Result {
	x.note("return %s", s.Pod.Name)
	x.find(s.Pod).Released = time.Time{}
	x.successors = slices.DeleteFunc(x.successors, func(next successor) bool { return next.of == s.Pod.UID })
	return done()
}

func (x sceneSteps) ShieldPod(_ context.Context, s policy.ShieldPod) policy.Result {
	x.marked("shield", s.Pod)
	x.find(s.Pod).Shielded = true
	return done()
}

func (x sceneSteps) CreatePlaceholder(_ context.Context, s policy.CreatePlaceholder) policy.Result {
	if _, exists := x.placeholders[s.Pod.UID]; !exists {
		x.marked("ask room for", s.Pod)
		x.placeholders[s.Pod.UID] = policy.Placeholder{UID: s.Pod.UID + x.now.String(), Created: x.now}
	}
	return done()
}

func (x sceneSteps) DeletePlaceholder(_ context.Context, s policy.DeletePlaceholder) policy.Result {
	if _, exists := x.placeholders[s.For]; exists {
		x.note("free room of %s", s.For)
	}
	delete(x.placeholders, s.For)
	return done()
}

func (x sceneSteps) ReadPlaceholders(_ context.Context, s policy.ReadPlaceholders) (policy.Placeholders, policy.Result) {
	x.looks++
	found := policy.Placeholders{For: map[string]policy.Placeholder{}}
	for uid, p := range x.placeholders {
		p.Bound = !x.now.Before(at(x.roomAt)) && !p.Spoilt
		found.For[uid] = p
	}
	if s.Rivals && len(x.unschedulable) > 0 {
		found.Rival = x.unschedulable[0].Created
	}
	return found, done()
}

func (x sceneSteps) UndoMoves(ctx context.Context, s policy.UndoMoves) (count int, _ policy.Result) {
	if s.Emptied && !x.Node.Gone && slices.ContainsFunc(x.Pods, func(p policy.Pod) bool { return !p.Released.IsZero() }) {
		x.t.Error("a released pod is looked for in a cache that may not know of it")
	}
	x.undos = append(x.undos, s.Emptied)
	for _, uid := range slices.Sorted(maps.Keys(x.placeholders)) {
		x.DeletePlaceholder(ctx, policy.DeletePlaceholder{For: uid})
	}
	for i, p := range x.Pods {
		if x.Pods[i].Shielded = false; !p.Released.IsZero() && !x.Node.Gone {
			x.ReturnPod(ctx, policy.ReturnPod{Moving: policy.Moving{Pod: p}})
			count++
		}
	}
	return count, done()
}
