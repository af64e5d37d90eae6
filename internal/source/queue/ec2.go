package queue

import (
	"strings"
	"time"

	"github.com/vacate/vacate/internal/notice"
)

type ec2Detail struct {
	Instance        string `json:"instance-id"`
	Action          string `json:"instance-action"`
	TerminationTime string `json:"instance-termination-time"`
	State           string `json:"state"`
}

func (d ec2Detail) notices(kind notice.Kind, event string, sent time.Time) ([]notice.Notice, error) {
	if err := checkInstance(d.Instance); err != nil {
		return nil, err
	}
	// An instance has one state and one level of risk, so each such event updates the one before.
	n := notice.Notice{ID: string(kind), Kind: kind, Instance: d.Instance, Sent: sent, Words: notice.Words{Event: event, Code: d.State}}
	switch {
	case kind.IsWarning():
		n.ID, n.Action, n.Deadline = notice.ID(kind, event), notice.Terminate, sent.Add(notice.SpotLead)
		switch action := notice.Action(d.Action); action {
		case notice.Stop:
			n.Action = action
		case notice.Hibernate:
			n.Action, n.Deadline = action, sent
		}
		if at, err := parseTime(time.RFC3339, d.TerminationTime); err == nil {
			n.Deadline = at
		}
	case kind == notice.StateChange:
		switch strings.ToLower(d.State) {
		case "stopping", "stopped":
			n.Action, n.Deadline = notice.Stop, sent
		case "shutting-down", "terminated":
			n.Action, n.Deadline = notice.Terminate, sent
		case "running":
			n.Withdrawn = true
		default:
			return nil, ignored("instance %s is %.40q", d.Instance, d.State)
		}
	}
	return []notice.Notice{n}, nil
}
