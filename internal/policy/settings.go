package policy

import "time"

// Settings are the user's choices.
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
	Hooks  HookRule
	// Cluster is the name in the kubernetes.io/cluster/<name> tag. It may be empty.
	Cluster string
}

// Defaults returns the settings of a user who chose nothing.
func Defaults() Settings {
	return Settings{
		LastCall:  true,
		Margin:    5 * time.Second,
		HookLimit: time.Hour,
		Budget:    Budget{Amount: 10, Percent: true},
	}
}
