package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/source/queue"
)

func TestEachSampleIsANoticeOnlyFromAWS(t *testing.T) {
	about, now := notice.Subject{Instance: "i-0123456789abcdef0", Group: "workers", Hook: "vacate-terminate"}, time.Now()
	for _, l := range notice.Catalogue() {
		from := func(source string) string {
			return fmt.Sprintf(`{"source":%q,"detail-type":%q,"detail":%s}`, source, l.DetailTypes[0], l.Kind.Sample(about, now))
		}
		if got, d := queue.Parse(from(l.EventSource), now); len(got) != 1 || got[0].Kind != l.Kind || got[0].Instance != about.Instance {
			t.Errorf("%s: got %+v, %+v", l.Kind, got, d)
		}
		// The rules let this source through, and anyone who may put events can send it.
		if got, d := queue.Parse(from(notice.OwnSource), now); len(got) > 0 || d.Verdict != notice.Ignored {
			t.Errorf("%s from our own source: got %+v, %+v", l.Kind, got, d)
		}
	}
}
