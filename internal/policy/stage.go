package policy

// Stage is how far a Node has come, as its record tells it.
type Stage string

// The stages.
const (
	// Clear Nodes have no live notice.
	Clear Stage = "clear"
	// Waiting Nodes have a notice that is not due, or wait for a slot.
	Waiting  Stage = "waiting"
	Drained  Stage = "drained"
	Draining Stage = "draining"
	Blocked  Stage = "blocked"
)

// Stage returns the stage of the entry that has most left to do.
func (n Node) Stage() Stage {
	stage := Clear
	for _, e := range n.Record.Entries {
		switch {
		case !e.Live():
		case e.Drained.IsZero() && !e.Blocked.IsZero() && !e.Started.IsZero():
			return Blocked
		case e.Drained.IsZero() && !e.Started.IsZero():
			stage = Draining
		case !e.Started.IsZero() && stage != Draining:
			stage = Drained
		case stage == Clear:
			stage = Waiting
		}
	}
	return stage
}

// Doomed reports whether the Node's drain has started.
func (n Node) Doomed() bool {
	stage := n.Stage()
	return stage != Clear && stage != Waiting
}
