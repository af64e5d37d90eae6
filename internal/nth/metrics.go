package nth

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/vacate/vacate/internal/daemon"
	"github.com/vacate/vacate/internal/fact"
	"github.com/vacate/vacate/internal/policy"
)

// seriesLife bounds actions_node_total, which has a series for each event.
const seriesLife = time.Hour

type metrics struct {
	actions, byNode, errors *prometheus.CounterVec
}

func newMetrics(p *daemon.Parts, served bool) *metrics {
	scope := prometheus.Labels{"otel_scope_name": "aws.node.termination.handler", "otel_scope_version": ""}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: scope}, labels)
		c.WithLabelValues(make([]string, len(labels))...)
		p.Reporter.Metrics.Add(c)
		return c
	}
	m := &metrics{
		actions: counter("actions_total", "Steps taken on nodes.", "node_action", "node_status"),
		byNode:  counter("actions_node_total", "Steps taken on each node, for an hour.", "node_action", "node_status", "node_name", "node_event_id"),
		errors:  counter("events_error_total", "Outages of a source of notices.", "event_error_where"),
	}
	// Following the tag costs an EC2 call every 30 s, so it is done only for someone who can see the result.
	tagged := func() map[string]bool { return nil }
	if served && p.Policy.Role == policy.Controller {
		tagged = p.Tagged().Known
	}
	gauge := func(name, help string, value func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: scope}, func() float64 { return float64(value()) })
	}
	p.Reporter.Metrics.Add(runtimeMetrics(time.Now()),
		gauge("nth_tagged_instances", "Instances with the managed tag.", func() int { return len(tagged()) }),
		gauge("nth_tagged_nodes", "Nodes of instances with the managed tag.", func() (count int) {
			for id := range tagged() {
				nodes, _ := p.Cluster.Nodes.OfInstance(id)
				count += len(nodes)
			}
			return count
		}))
	return m
}

func (m *metrics) count(node policy.Node, f fact.Fact) {
	for _, a := range actions(f) {
		status, event := "success", ""
		if a.failed {
			status = "error"
		}
		if f.Entry.ID != "" {
			event = eventID(f.Entry)
		}
		m.actions.WithLabelValues(a.name, status).Inc()
		labels := []string{a.name, status, node.Name, event}
		m.byNode.WithLabelValues(labels...).Inc()
		time.AfterFunc(seriesLife, func() { m.byNode.DeleteLabelValues(labels...) })
	}
}

func (m *metrics) monitorError(monitor string) { m.errors.WithLabelValues(monitor).Inc() }

// runtimeMetrics gives Go's figures the names that they have in NTH.
func runtimeMetrics(start time.Time) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var mem runtime.MemStats
		runtime.ReadMemStats(&mem)
		send := func(kind prometheus.ValueType, values map[string]uint64) {
			for name, value := range values {
				out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, "From the Go runtime.", nil, nil), kind, float64(value))
			}
		}
		const process = "process_runtime_go_"
		send(prometheus.GaugeValue, map[string]uint64{
			process + "goroutines":              uint64(runtime.NumGoroutine()),
			process + "cgo_calls":               uint64(runtime.NumCgoCall()),
			process + "mem_heap_alloc_bytes":    mem.HeapAlloc,
			process + "mem_heap_idle_bytes":     mem.HeapIdle,
			process + "mem_heap_inuse_bytes":    mem.HeapInuse,
			process + "mem_heap_released_bytes": mem.HeapReleased,
			process + "mem_heap_sys_bytes":      mem.HeapSys,
			process + "mem_heap_objects":        mem.HeapObjects,
			process + "mem_live_objects":        mem.Mallocs - mem.Frees,
		})
		send(prometheus.CounterValue, map[string]uint64{
			process + "mem_lookups_total":       mem.Lookups,
			process + "gc_count_total":          uint64(mem.NumGC),
			process + "gc_pause_total_ns_total": mem.PauseTotalNs,
			"runtime_uptime_milliseconds_total": uint64(time.Since(start).Milliseconds()),
		})
	})
}
