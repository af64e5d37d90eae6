package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/record"
)

// describe says in a phrase what an entry announces.
func describe(e *record.Entry) string {
	title := e.Kind.Title()
	switch {
	case e.Ending == record.Withdrawn:
		return title + ": " + explain(e.Ending)
	case e.Kind == notice.StateChange && !e.Echo:
		return fmt.Sprintf("%s (%s) at %s, of which no warning was possible", title, e.Action, stamp(e.Sent))
	case e.Kind == notice.StatusCheck:
		return fmt.Sprintf("%s (%s)", title, e.Description)
	case e.Hook != "":
		return fmt.Sprintf("%s, held by hook %s of group %s", title, e.Hook, e.Group)
	case e.Deadline.IsZero(), e.Kind == notice.Drill:
		return title
	case e.Action == "":
		return fmt.Sprintf("%s at %s", title, stamp(e.Deadline))
	}
	return fmt.Sprintf("%s (%s) at %s", title, e.Action, stamp(e.Deadline))
}

func explain(why record.Ending) string {
	return map[record.Ending]string{
		record.Withdrawn:  "AWS says that it is over or cancelled",
		record.Expired:    "its time has passed",
		record.Rebooted:   "the Node has rebooted",
		record.Returned:   "the instance is back in use",
		record.Outlived:   "EC2 says that the instance is still running",
		record.Uncordoned: "someone uncordoned the Node",
		record.CalledOff:  "the drill is over",
		record.OptedOut:   "the Node is labelled " + IgnoreLabel,
	}[why]
}

func describeBlock(pods []string, deadline time.Time) string {
	const shown = 3
	text := strings.Join(pods[:min(shown, len(pods))], "; ")
	if len(pods) > shown {
		text += fmt.Sprintf("; and %d more", len(pods)-shown)
	}
	if !deadline.IsZero() {
		text += "; the instance goes at " + stamp(deadline)
	}
	return text
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
