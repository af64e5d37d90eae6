package bench

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Report holds what Run measured.
type Report struct {
	opts             Options
	kubernetes       string
	handlers, floors []result
}

type result struct {
	name            string
	singles, storms []timing
}

// Complete reports whether every handler finished every trial in time.
func (r *Report) Complete() bool {
	return !slices.ContainsFunc(r.handlers, func(h result) bool {
		return slices.ContainsFunc(slices.Concat(h.singles, h.storms), func(t timing) bool { return !t.finished() })
	})
}

// Print writes the table and the conditions under which it was measured.
func (r *Report) Print(out io.Writer) error {
	cordoned := func(t timing) time.Duration { return t.cordoned }
	evicted := func(t timing) time.Duration { return t.evicted }
	storm := fmt.Sprintf("%d notices: ", r.opts.Nodes)
	rows := []struct {
		title string
		value func(result) time.Duration
	}{
		{"1 notice: cordoned", func(c result) time.Duration { return median(c.singles, cordoned) }},
		{"1 notice: all pods evicted", func(c result) time.Duration { return median(c.singles, evicted) }},
		{storm + "all cordoned", func(c result) time.Duration { return median(c.storms, cordoned) }},
		{storm + "all pods evicted", func(c result) time.Duration { return median(c.storms, evicted) }},
	}
	text := "median\tfloor (in flight)"
	for _, h := range r.handlers {
		text += "\t" + h.name + " (x floor)"
	}
	for _, row := range rows {
		best := 0
		for i, f := range r.floors {
			if row.value(f) < row.value(r.floors[best]) {
				best = i
			}
		}
		floor := row.value(r.floors[best])
		text += fmt.Sprintf("\n%s\t%s (%d)", row.title, format(floor), r.opts.Concurrency[best])
		for _, h := range r.handlers {
			d := row.value(h)
			text += "\t" + format(d)
			if max(d, floor) != never {
				text += fmt.Sprintf(" (%.2fx)", d.Seconds()/floor.Seconds())
			}
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	_, err := io.WriteString(table, text+"\n\n"+r.conditions())
	return cmp.Or(err, table.Flush())
}

func (r *Report) conditions() string {
	o := r.opts
	text := fmt.Sprintf(`Medians of %d single notices and %d storms, timed from sending to the last change seen in a watch.
The floor sends the same cordons and evictions directly, with no queue; each row has its best of %v requests in flight.
Real kube-apiserver %s and etcd (%s), no controllers. %d pods a node, which take %s to stop.
AWS and the kubelets are simulated. SQS calls take %s there and back, other AWS calls %s.
Everything shares one machine: %s.
`, o.Singles, o.Rounds, o.Concurrency, r.kubernetes, cmp.Or(o.Etcd, "the control plane's own"), podsPerNode, o.StopTime, sqsLatency, otherLatency, machine())
	if !r.Complete() {
		text += fmt.Sprintf("At least one trial was unfinished after %s.\n", o.Timeout)
	}
	return text
}

// median takes the slower of two middle values, so that it needs no arithmetic on never.
func median(timings []timing, value func(timing) time.Duration) time.Duration {
	sorted := slices.SortedFunc(slices.Values(timings), func(a, b timing) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[len(sorted)/2])
}

func format(d time.Duration) string {
	switch {
	case d == never:
		return "unfinished"
	case d < time.Second:
		return fmt.Sprintf("%.1f ms", 1000*d.Seconds())
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}

func machine() string {
	parts := []string{runtime.GOOS + "/" + runtime.GOARCH, fmt.Sprintf("%d cores", runtime.GOMAXPROCS(0))}
	info, _ := os.ReadFile("/proc/meminfo") // Only Linux has it.
	var kib float64
	if _, err := fmt.Sscanf(string(info), "MemTotal: %f kB", &kib); err == nil {
		parts = append(parts, fmt.Sprintf("%.1f GiB", kib/(1<<20)))
	}
	return strings.Join(parts, ", ")
}
