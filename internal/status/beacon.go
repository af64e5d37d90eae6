// Package status says how vacate and the Nodes under notice stand, from what the cluster holds.
package status

import (
	"encoding/json"
	"time"

	"github.com/vacate/vacate/internal/policy"
)

const (
	// Key is where in its ConfigMap the leader keeps its Beacon.
	Key = "beacon"
	// Period is the time between two beacons.
	Period = 10 * time.Second
)

// Beacon is what only the leader knows.
type Beacon struct {
	At      time.Time    `json:"at"`
	Version string       `json:"version"`
	Paused  policy.Pause `json:"paused,omitempty"`
	Sources []Part       `json:"sources"`
	// Failing are the other dependencies whose latest use went badly.
	Failing  []Part          `json:"failing,omitempty"`
	Settings policy.Settings `json:"settings"`
}

// Part is something that the leader depends on.
type Part struct {
	Name        string    `json:"name"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	Error       string    `json:"error,omitempty"`
}

// ReadBeacon gives the default settings, and no time, where no controller has left one.
func ReadBeacon(store map[string]string) Beacon {
	b := Beacon{Settings: policy.Defaults()}
	if json.Unmarshal([]byte(store[Key]), &b) != nil {
		return Beacon{Settings: policy.Defaults()}
	}
	return b
}
