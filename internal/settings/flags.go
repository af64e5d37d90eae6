package settings

import (
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/vacate/vacate/internal/nth"
)

type group struct {
	title string
	flags *pflag.FlagSet
}

func (s *Settings) group(title string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags = false
	s.groups = append(s.groups, group{title, flags})
	return flags
}

func (s *Settings) declare() {
	o, p := &s.Options, &s.Options.Policy

	f := s.group("Notices")
	f.StringVar(&s.queue, "queue-url", "", "the SQS `queue` to read: a name, URL or ARN")
	f.IntVar(&s.visibility, "sqs-msg-visibility-timeout-sec", 20, "`seconds` after which an unanswered message is delivered again")
	f.BoolVar(&o.DryRun, "dry-run", false, "log what would be done; change nothing in the cluster or in AWS")

	f = s.group("Draining")
	f.BoolVar(&p.LastCall, "last-call", p.LastCall, "delete a pod past its disruption budget when waiting would cost it its shutdown")
	f.DurationVar(&p.Margin, "last-call-margin", p.Margin, "how much earlier than strictly needed last call comes")
	f.Var(&p.Budget, "max-voluntary-drains", "how many nodes drain at once for rebalancing or early maintenance")

	f = s.group("Lifecycle hooks")
	f.StringSliceVar(&p.Hooks.Names, "hook-names", nil, "the hooks to answer; `names` may end in * (unset: vacate-*, and all on an instance with --managed-tag)")
	f.DurationVar(&p.HookLimit, "hook-limit", p.HookLimit, "the longest that heartbeats hold an instance")
	f.BoolVar(&p.LastCallForHooks, "last-call-for-hooks", false, "also apply last call when a hook's time runs out")
	f.StringVar(&p.Cluster, "cluster-name", "", "the `name` in the kubernetes.io/cluster/ tag, which proves that an instance without a Node is ours")
	f.StringVar(&p.Hooks.Tag, "managed-tag", nth.ManagedTag, "the tag `key` that claims all hooks of an instance")
	f.BoolVar(&s.checkTag, "check-tag-before-draining", true, "false claims all hooks, even without that tag")

	f = s.group("Connections")
	f.StringVar(&s.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (unset: KUBECONFIG, ~/.kube/config, or the pod's service account)")
	f.StringVar(&s.Context, "context", "", "the kubeconfig context")
	f.StringVar(&s.Access.Profile, "profile", "", "the AWS profile")
	f.StringVar(&s.Access.Region, "aws-region", "", "the AWS `region` (unset: the queue's, or the AWS configuration's)")
	f.StringVar(&s.Access.Region, "region", "", "another name for --aws-`region`")
	f.StringVar(&s.Access.Endpoint, "aws-endpoint", "", "one `URL` for every AWS service")
	f.StringVar(&o.Self.Namespace, "pod-namespace", "", "vacate's own `namespace`, which holds its Leases (unset: the kubeconfig's or the pod's)")
	f.StringVar(&o.Self.Pod, "pod-name", "", "vacate's own `pod`, which leaves its node last")
	f.StringVar(&o.Self.Node, "node-name", "", "vacate's own `node`; a leader hands over when it is drained")

	f = s.group("Reporting")
	f.TextVar(&s.LogLevel, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	f.BoolVar(&s.JSONLogs, "json-logging", false, "log JSON lines")
	f.BoolVar(&o.Events, "emit-kubernetes-events", true, "write Kubernetes events")
	f.BoolVar(&s.metrics, "enable-prometheus-server", false, "serve /metrics")
	f.IntVar(&s.metricsPort, "prometheus-server-port", 9092, "the `port` for metrics")
	f.BoolVar(&s.probes, "enable-probes-server", false, "serve liveness, and readiness at /readyz")
	f.IntVar(&s.probesPort, "probes-server-port", 8080, "the `port` for probes")
	f.StringVar(&o.Servers.LivenessPath, "probes-server-endpoint", "/healthz", "the `path` for liveness")
	f.StringVar(&o.Servers.Host, "listen-address", "", "the IP `address` for metrics and probes (unset: all)")
}

// Usage lists the flags by group.
func (s *Settings) Usage() string {
	text := ""
	for _, g := range s.groups {
		text += "\n" + g.title + ":\n" + g.flags.FlagUsagesWrapped(120)
	}
	return text
}
