package policy

import "time"

// Settings are the user's choices. The leader shows them to the commands as JSON, so the fields' names must last.
type Settings struct {
	// LastCall allows deleting a pod past its PodDisruptionBudget when its instance is about to go.
	LastCall bool
	// LastCallForHooks extends that to the deadline of a lifecycle hook.
	LastCallForHooks bool
	// Margin is how much earlier than strictly needed last call comes.
	Margin time.Duration
	// HookLimit is the longest that heartbeats hold an instance.
	HookLimit time.Duration
	// Budget is how many voluntary drains run at once.
	Budget Budget
	// Windows say when voluntary drains may start.
	Windows Windows
	// Impaired is how many Nodes may be under a drain for failed status checks.
	Impaired Budget
	Hooks    HookRule
	// Cluster is the name in the kubernetes.io/cluster/<name> tag. It may be empty.
	Cluster string
	Role    Role
	// Booted is when an agent's machine started, if that is known.
	Booted time.Time

	// Replace starts a Deployment's new pod before the old one goes, and waits up to ReplaceLimit for it.
	Replace      bool
	ReplaceLimit time.Duration
	// VolumeWait and BalancerWait are the longest that a hook waits for volumes to detach and for targets to drain.
	VolumeWait, BalancerWait time.Duration
	OutOfService             OutOfService
	// ExcludeFromBalancers takes a draining Node out of load balancers.
	ExcludeFromBalancers bool
	// HandOver leaves the drains of Karpenter's Nodes to Karpenter.
	HandOver bool

	// CordonOnly never moves a pod.
	CordonOnly bool
	// Marking adds marks to vacate's own. It may be nil.
	Marking Marking `json:"-"`
	// Grace replaces every pod's grace period, unless it is zero.
	Grace time.Duration
	// With StopAtDaemonSets or StopAtLocalData, one such pod keeps all of its Node's pods where they are.
	StopAtDaemonSets, StopAtLocalData bool
	// Workers limits how many Nodes evict at once, unless it is zero.
	Workers int
	// Allowance is the time that a drain gets, unless it is zero. A Spot drain from the metadata service starts
	// no sooner than that before the deadline, and any drain that takes longer has timed out, though it goes on.
	Allowance time.Duration
	// AnswerDelay is a pause before a hook is answered.
	AnswerDelay time.Duration
	Heartbeats  Heartbeats
	// NoWaitForNodes judges a warning for an instance without a Node at once.
	NoWaitForNodes bool
}

// Heartbeats overrides the pacing of heartbeats. Its zero value overrides nothing.
type Heartbeats struct {
	Off          bool
	Every, Until time.Duration
}

// Role says who drains.
type Role int

// The roles.
const (
	// Controller drains every Node.
	Controller Role = iota
	// Agent drains its own Node.
	Agent
	// Understudy is an agent that leaves its Node to a controller, unless the controller fails to show up.
	Understudy
)

// Defaults returns the settings of a user who chose nothing.
func Defaults() Settings {
	return Settings{
		LastCall:  true,
		Margin:    5 * time.Second,
		HookLimit: time.Hour,
		Budget:    Budget{Amount: 10, Percent: true},

		ReplaceLimit:         5 * time.Minute,
		VolumeWait:           2 * time.Minute,
		OutOfService:         WhenTerminated,
		ExcludeFromBalancers: true,
	}
}
