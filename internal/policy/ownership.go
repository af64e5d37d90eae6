package policy

import (
	"slices"
	"strings"
)

// Keys by which a Node or a pod tells vacate to keep off.
const (
	IgnoreLabel            = "vacate.sh/ignore"
	DoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"
)

// MemberTag begins the key by which Kubernetes knows its instances. The cluster's name ends it.
const MemberTag = "kubernetes.io/cluster/"

// Owner says whether something is this vacate's to act on.
type Owner int

// The owners. Undecided asks for more facts.
const (
	Undecided Owner = iota
	Ours
	Theirs
)

// HookRule says which lifecycle hooks are ours to answer.
type HookRule struct {
	// Names are hook names, each of which may end in *. If there are any, they alone decide.
	Names []string
	// Tag claims every hook of an instance that carries it.
	Tag string
	// All claims every hook.
	All bool
}

// Owner judges a hook by its name and, where that is not enough, by its instance's tags.
func (r HookRule) Owner(hook string, inst Instance) Owner {
	matches := func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return hook == pattern || (wild && strings.HasPrefix(hook, prefix))
	}
	_, tagged := inst.Tags[r.Tag]
	switch {
	case hook == "Terminate-LC-Hook" || hook == "Launch-LC-Hook":
		// EKS's own, on managed node groups.
		return Theirs
	case len(r.Names) > 0:
		if slices.ContainsFunc(r.Names, matches) {
			return Ours
		}
		return Theirs
	case matches("vacate-*") || r.All || tagged:
		return Ours
	case r.Tag != "" && !inst.known():
		return Undecided
	}
	return Theirs
}

// Membership judges by its tags whether an instance without a Node belongs to this cluster. Where that is
// Undecided, the only proof left is that its group has Nodes here.
func Membership(inst Instance, cluster string) Owner {
	if cluster == "" {
		return Undecided
	}
	if _, ok := inst.Tags[MemberTag+cluster]; ok {
		return Ours
	}
	for tag := range inst.Tags {
		if strings.HasPrefix(tag, MemberTag) {
			return Theirs
		}
	}
	return Undecided
}
