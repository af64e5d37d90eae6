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
	f.StringVar(&s.queue, "queue-url", "", "the SQS `queue` to read: a name, URL or ARN (unset: the metadata service is polled)")
	f.IntVar(&s.visibility, "sqs-msg-visibility-timeout-sec", 20, "`seconds` after which an unanswered message is delivered again")
	f.StringVar(&o.Self.Node, "node-name", "", "the `node` that vacate runs on; without a queue, the one that it drains")
	f.StringVar(&o.Metadata.URL, "metadata-url", "http://169.254.169.254", "the `URL` of the metadata service; for IPv6, http://[fd00:ec2::254]")
	f.BoolVar(&s.withController, "with-controller", false, "only record the metadata service's notices, unless no controller claims them in 15 s")
	f.BoolVar(&o.DryRun, "dry-run", false, "log what would be done; change nothing in the cluster or in AWS")

	f = s.group("Draining")
	f.BoolVar(&p.LastCall, "last-call", p.LastCall, "delete a pod past its disruption budget when waiting would cost it its shutdown")
	f.DurationVar(&p.Margin, "last-call-margin", p.Margin, "how much earlier than strictly needed last call comes")
	f.BoolVar(&p.CordonOnly, "cordon-only", false, "cordon, but move no pod")
	f.Var(&p.Budget, "max-voluntary-drains", "how many nodes drain at once for rebalancing or early maintenance")

	f = s.group("Lifecycle hooks")
	f.StringSliceVar(&p.Hooks.Names, "hook-names", nil, "the hooks to answer; `names` may end in * (unset: vacate-*, and all on an instance with NTH's managed tag)")
	f.DurationVar(&p.HookLimit, "hook-limit", p.HookLimit, "the longest that heartbeats hold an instance")
	f.BoolVar(&p.LastCallForHooks, "last-call-for-hooks", false, "also apply last call when a hook's time runs out")
	f.StringVar(&p.Cluster, "cluster-name", "", "the `name` in webhooks, and in the kubernetes.io/cluster/ tag that proves an instance without a Node ours")

	f = s.group("Connections")
	f.StringVar(&s.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (unset: KUBECONFIG, ~/.kube/config, or the pod's service account)")
	f.StringVar(&s.Context, "context", "", "the kubeconfig context")
	f.StringVar(&s.Access.Profile, "profile", "", "the AWS profile")
	f.StringVar(&s.Access.Region, "aws-region", "", "the AWS `region` (unset: the queue's, or the AWS configuration's)")
	f.StringVar(&s.Access.Region, "region", "", "another name for --aws-`region`")
	f.StringVar(&s.Access.Endpoint, "aws-endpoint", "", "one `URL` for every AWS service")
	f.StringVar(&o.Self.Namespace, "pod-namespace", "", "vacate's own `namespace`, which holds its Leases (unset: the kubeconfig's or the pod's)")
	f.StringVar(&o.Self.Pod, "pod-name", "", "vacate's own `pod`, which leaves its node last")

	f = s.group("Reporting")
	f.TextVar(&s.LogLevel, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	f.BoolVar(&s.JSONLogs, "json-logging", false, "log JSON lines")
	f.BoolVar(&o.Events, "emit-kubernetes-events", true, "write Kubernetes events; given as true, with NTH's source and messages")
	f.StringVar(&s.shared.WebhookURL, "webhook-url", "", "the `URL` to post to when a notice's drain ends")
	f.StringSliceVar(&s.shared.WebhookOn, "webhook-on", nil, "further `moments` to post at: notice, blocked")
	f.BoolVar(&s.shared.Metrics, "enable-prometheus-server", false, "serve /metrics")
	f.IntVar(&s.metricsPort, "prometheus-server-port", 9092, "the `port` for metrics")
	f.BoolVar(&s.probes, "enable-probes-server", false, "serve liveness, and readiness at /readyz")
	f.IntVar(&s.probesPort, "probes-server-port", 8080, "the `port` for probes")
	f.StringVar(&o.Servers.LivenessPath, "probes-server-endpoint", "/healthz", "the `path` for liveness")
	f.StringVar(&o.Servers.Host, "listen-address", "", "the IP `address` for metrics and probes (unset: all)")

	for _, g := range s.groups {
		s.Flags.AddFlagSet(g.flags)
	}
	s.Flags.AddFlagSet(s.nth.Flags)
	for name, mode := range map[string]string{
		"queue-url": nth.QueueMode, "sqs-msg-visibility-timeout-sec": nth.QueueMode, "max-voluntary-drains": nth.QueueMode,
		"with-controller": nth.MetadataMode,
	} {
		s.Flags.Lookup(name).Annotations = map[string][]string{nth.ModeAnnotation: {mode}}
	}
}
