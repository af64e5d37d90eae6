// Package settings turns the flags and variables of "vacate run" into its options.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/vacate/vacate/internal/cloud"
	"github.com/vacate/vacate/internal/daemon"
	"github.com/vacate/vacate/internal/policy"
	"github.com/vacate/vacate/internal/source/queue"
)

// Settings holds the defaults until Flags has been parsed and Resolve has been called.
type Settings struct {
	Flags *pflag.FlagSet

	// Options lacks only what takes a connection to find out.
	Options             daemon.Options
	Access              cloud.Access
	Kubeconfig, Context string
	LogLevel            slog.Level
	JSONLogs            bool

	groups                  []group
	queue                   string
	visibility              int
	checkTag                bool
	probes, metrics         bool
	probesPort, metricsPort int
}

// New returns the defaults.
func New() *Settings {
	s := &Settings{Flags: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	s.Options.Policy = policy.Defaults()
	s.declare()
	for _, g := range s.groups {
		s.Flags.AddFlagSet(g.flags)
	}
	return s
}

// Variable returns the name of the variable that stands for a flag.
func Variable(flag string) string {
	return "VACATE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Resolve fills in from variables what no flag gave, and checks the whole. An empty variable counts as unset.
func (s *Settings) Resolve(getenv func(string) string) (err error) {
	s.Flags.VisitAll(func(f *pflag.Flag) {
		if value := getenv(Variable(f.Name)); err == nil && value != "" && !f.Changed {
			if err = s.Flags.Set(f.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", Variable(f.Name), err)
			}
		}
	})
	if err != nil {
		return err
	}
	if err := s.check(); err != nil {
		return err
	}
	o := &s.Options
	o.Visibility, o.Policy.Hooks.All = time.Duration(s.visibility)*time.Second, !s.checkTag
	if s.probes {
		o.Servers.Ports = append(o.Servers.Ports, s.probesPort)
	}
	if s.metrics {
		o.Servers.Ports = append(o.Servers.Ports, s.metricsPort)
	}
	return s.resolveQueue()
}

func (s *Settings) check() error {
	switch p := s.Options.Policy; {
	case s.visibility < 1 || s.visibility > 119:
		return fmt.Errorf("--sqs-msg-visibility-timeout-sec is %d: use 1 to 119, so that a lost delivery is repeated before a Spot deadline", s.visibility)
	case p.Margin < 0 || p.Margin > time.Minute:
		return fmt.Errorf("--last-call-margin is %s: use 0s to 1m", p.Margin)
	case p.HookLimit < time.Minute || p.HookLimit > 48*time.Hour:
		return fmt.Errorf("--hook-limit is %s: use 1m to 48h", p.HookLimit)
	case !strings.HasPrefix(s.Options.Servers.LivenessPath, "/"):
		return fmt.Errorf("--probes-server-endpoint is %q: use a path that begins with /", s.Options.Servers.LivenessPath)
	}
	return nil
}

func (s *Settings) resolveQueue() (err error) {
	if s.queue == "" {
		return errors.New("no queue is given: pass its name, URL or ARN as --queue-url")
	}
	if s.Options.Queue, err = queue.ParseAddress(s.queue); err != nil {
		return fmt.Errorf("--queue-url: %w", err)
	}
	// Events never leave their region, so the queue's is also that of its instances.
	if region := s.Options.Queue.Region; region != "" {
		if s.Access.Region != "" && s.Access.Region != region {
			return fmt.Errorf("--aws-region is %s, but the queue is in %s: leave the flag out", s.Access.Region, region)
		}
		s.Access.Region = region
	}
	return nil
}
