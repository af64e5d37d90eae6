package controller_test

import (
	"time"

	"github.com/vacate/vacate/test/sandbox/awssim"
)

// announce has AWS do something, and notes that its message must be recorded as a kind.
func (m *simulation) announce(n *machine, kind string, do func()) {
	m.learn(func() {
		if n.cordonedByHand {
			// Its drain may begin only now, with fewer ready pods than at the cordon.
			now := m.countReady()
			for app, ready := range n.ready {
				n.ready[app] = min(ready, now[app])
			}
		}
		before := len(m.Queue.Messages())
		do()
		n.notices, n.noticed, n.calledOff = n.notices+1, time.Now(), false
		if sent := m.Queue.Messages()[before:]; len(sent) > 0 {
			n.awaited[sent[0].ID] = kind
		}
	})
}

func (m *simulation) warn(n *machine) {
	if n.warning != "" {
		m.note("%s: its Spot warning comes again", n.name)
		m.Queue.Send(n.warning)
		return
	}
	m.interrupt(n, pick(m.rand, 0, 0, 40*second, 75*second))
	m.checkPrompt(n)
}

func (m *simulation) interrupt(n *machine, late time.Duration) {
	m.note("%s: Spot warning, %s late", n.name, late)
	m.announce(n, "spot", func() {
		emitted := time.Now().Truncate(second).Add(-late)
		m.must(m.AWS.InterruptSpotAt(n.id, awssim.Terminate, emitted))
		sent, d := m.Queue.Messages(), &doom{announced: emitted, at: emitted.Add(awssim.SpotLead), final: true, polled: n.agent != nil}
		n.dooms, n.forced, n.warning = append(n.dooms, d), true, sent[len(sent)-1].Body
		if d.polled {
			n.metadata.SetSpot(awssim.Terminate, d.at.Add(m.skew))
		}
	})
}

func (m *simulation) scaleIn(n *machine) {
	if !n.scaledIn.IsZero() {
		return
	}
	m.note("%s: scale-in", n.name)
	m.announce(n, "terminate-hook", func() {
		m.must(m.AWS.ScaleIn(n.id))
		if n.scaledIn, n.forced = time.Now(), true; n.agent != nil {
			n.metadata.SetTargetState("Terminated")
		}
	})
}

// maintain opens an event, or puts off or closes the open one.
func (m *simulation) maintain(n *machine) {
	// Updates are ordered by times in whole seconds.
	if m.pass(second); !m.running(n) {
		return
	}
	var c awssim.Change
	switch now := time.Now().Truncate(second); {
	case n.maintenance == nil:
		c = awssim.Change{ID: m.name("event"), Instances: []string{n.id}, Start: now.Add(pick(m.rand, 100*second, 30*minute, 10*time.Hour))}
		c.Code = pick(m.rand, awssim.InstanceStop, awssim.InstanceRetirement, awssim.InstanceTermination, awssim.SystemReboot, awssim.PowerMaintenance)
	case m.oneIn(2) && n.maintenance.Start.After(now):
		c = *n.maintenance
		c.Start, c.Silent = now.Add(10*24*time.Hour), c.Code != awssim.InstanceTermination && m.oneIn(2)
	default:
		c = *n.maintenance
		if c.Status, c.Silent = "closed", false; c.Start.Before(now) && n.dark.IsZero() {
			m.must(m.Kubelet.Reboot(m.t.Context(), n.name))
		}
	}
	m.note("%s: %s at %s %s, silent: %t", n.name, c.Code, c.Start.Format(time.Stamp), c.Status, c.Silent)
	m.announce(n, "maintenance", func() {
		m.AWS.Schedule(c)
		for _, d := range n.dooms {
			if n.maintenance != nil && d.event == c.ID && d.moved.IsZero() {
				d.moved = time.Now()
			}
		}
		if n.maintenance = nil; c.Status == "" {
			n.maintenance, n.forced = &c, n.forced || (c.Code != awssim.SystemReboot && time.Until(c.Start) < time.Hour)
			n.dooms = append(n.dooms, &doom{event: c.ID, announced: time.Now(), at: c.Start, final: c.Code != awssim.SystemReboot && c.Code != awssim.PowerMaintenance})
		}
	})
}

func (m *simulation) advise(n *machine) {
	m.note("%s: rebalance recommendation", n.name)
	m.announce(n, "rebalance", func() {
		n.advised = true
		m.must(m.AWS.RecommendRebalance(n.id))
	})
}

func (m *simulation) powerOff(n *machine) {
	m.note("%s: terminated without warning", n.name)
	m.announce(n, "state-change", func() {
		n.forced = true
		m.must(m.AWS.TerminateInstance(n.id))
	})
}

// haunt delivers what a queue held from before the instance last started. None of it is a notice.
func (m *simulation) haunt(n *machine) {
	kind, then := pick(m.rand, "hook", "Spot", "maintenance"), time.Now().Add(-pick(m.rand, 3*time.Hour, 20*time.Hour))
	m.note("%s: a %s message of %s", n.name, kind, then.Format(time.Stamp))
	m.learn(func() { n.haunted = true })
	switch kind {
	case "hook":
		m.Queue.Publish(awssim.LifecycleNotice(awssim.LifecycleAction{Token: m.name("old"), Group: m.group.Name, InstanceID: n.id, Hook: m.hook, Started: then}))
	case "Spot":
		m.Queue.Publish(awssim.SpotInterruption(n.id, awssim.Stop, then))
	default:
		// An event that EC2 lists for the same time confirms it.
		m.learn(func() { n.calledOff = n.calledOff && n.maintenance == nil })
		c := awssim.Change{ID: m.name("old"), Instances: []string{n.id}, Start: time.Now().Add(30 * minute)}
		m.Queue.Publish(awssim.Health(c, then)[0])
		m.pass(second)
		c.Canceled = true
		m.Queue.Publish(awssim.Health(c, then.Add(time.Hour))[0])
	}
}

func (m *simulation) noise() {
	m.note("junk, and a scale-in in another cluster")
	m.Queue.Send(pick(m.rand, "null", "{", `{"Message":"[]"}`, `{"source":"aws.health","detail-type":"AWS Health Event","detail":7}`))
	_ = m.AWS.ScaleIn(m.stranger) // It works only once.
}
