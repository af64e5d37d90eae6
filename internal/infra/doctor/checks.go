package doctor

// Check is one thing that should hold. It has exactly one way of being tested.
type Check struct {
	// ID is promised to users, who name it in --ignore and match on it.
	ID    string
	Claim string

	// link is asked of every route or, if on is set, of those that have such a link.
	link func(*exam, *pipeline, *route) Result
	on   func(*route) bool
	// queue is asked of every pipeline, once its routes are judged.
	queue func(*exam, *pipeline) []Result
	// whole is asked once, last.
	whole func(*exam) []Result
}

// Checks returns them in the order in which a notice meets them.
func Checks() []Check {
	rule := func(r *route) bool { return r.rule != nil }
	target := func(r *route) bool { return r.target != nil }
	role := func(r *route) bool { return r.target != nil && r.target.Role != "" }
	hook := func(r *route) bool { return r.hook != nil }
	topic := func(r *route) bool { return r.topic != nil }
	return []Check{
		{ID: "rule-exists", Claim: "there is a rule for each kind of notice", queue: (*exam).ruleExists},
		{ID: "rule-enabled", Claim: "the rules are enabled", on: rule, link: (*exam).ruleEnabled},
		{ID: "rule-bus", Claim: "the rules are on the default bus", on: rule, link: (*exam).ruleBus},
		{ID: "rule-pattern", Claim: "the patterns match what AWS sends", on: rule, link: (*exam).rulePattern},
		{ID: "rule-target", Claim: "the rules target the queue", on: rule, link: (*exam).ruleTarget},
		{ID: "target-input", Claim: "the targets pass each event on whole", on: target, link: (*exam).targetInput},
		{ID: "target-role", Claim: "the targets' roles may send", on: role, link: (*exam).sendsAsRole},
		{ID: "hook-role", Claim: "the hooks' roles may send", on: hook, link: (*exam).hookRole},
		{ID: "topic-access", Claim: "the topics accept the notices", on: topic, link: (*exam).topicAccess},
		{ID: "topic-subscription", Claim: "the topics pass the notices to the queue", on: topic, link: (*exam).subscription},
		{ID: "queue-policy", Claim: "the queue's policy lets the notices in", link: (*exam).queuePolicy},
		{ID: "queue-key", Claim: "the queue's encryption lets the notices in", link: (*exam).queueKey},
		{ID: "queue-fifo", Claim: "the queue is a standard one", link: (*exam).queueFIFO},
		{ID: "queue-size", Claim: "the notices fit", link: (*exam).queueSize},
		{ID: "queue-delay", Claim: "the queue adds no delay", link: (*exam).queueDelay},
		{ID: "queue-retention", Claim: "the queue keeps a notice long enough", link: (*exam).queueRetention},
		{ID: "queue-senders", Claim: "the queue denies other senders", queue: (*exam).queueSenders},
		{ID: "queue-private", Claim: "the public cannot take the notices", queue: (*exam).queuePrivate},
		{ID: "reader-identity", Claim: "the reader can assume its role", queue: (*exam).readerIdentity},
		{ID: "reader-permissions", Claim: "the reader may receive and delete", queue: (*exam).readerPermissions},
		{ID: "reader-key", Claim: "the reader may decrypt", queue: (*exam).readerKey},
		{ID: "reader-features", Claim: "vacate may make its optional calls", queue: (*exam).readerFeatures},
		{ID: "reader-running", Claim: "something reads the queue", queue: (*exam).readerRunning},
		{ID: "reader-alone", Claim: "only one workload reads the queue", queue: (*exam).readerAlone},
		{ID: "failed-invocations", Claim: "no delivery has failed in the last day", queue: (*exam).failedInvocations},
		{ID: "dead-letters", Claim: "no refused notice waits in a dead-letter queue", queue: (*exam).deadLetters},
		{ID: "probe", Claim: "a probe gets through each rule to vacate", queue: (*exam).probe},
		{ID: "input-known", Claim: "all of the file could be worked out", whole: (*exam).inputKnown},
		{ID: "handler", Claim: "the cluster has a handler, and it has a source", whole: (*exam).handler},
		{ID: "agent-metadata", Claim: "the agents can reach the metadata service", whole: (*exam).agentMetadata},
		{ID: "hook-delivery", Claim: "each group's terminate hook reaches a handler", whole: (*exam).hookDelivery},
		{ID: "hook-timeout", Claim: "the hooks wait as long as the pods need", whole: (*exam).hookTimeout},
		{ID: "pdb", Claim: "every PodDisruptionBudget can allow an eviction", whole: (*exam).budgets},
		{ID: "typos", Claim: "vacate's annotations, labels and rules have an effect", whole: (*exam).typos},
		{ID: "capacity", Claim: "something launches a Node for a Pending pod", whole: (*exam).capacity},
		{ID: "karpenter-queue", Claim: "Karpenter leaves the notices to vacate", whole: (*exam).karpenterQueue},
		{ID: "coverage", Claim: "each way of losing a node gives a warning", whole: (*exam).coverage},
	}
}
