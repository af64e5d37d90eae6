package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/vacate/vacate/internal/cloud"
	"github.com/vacate/vacate/internal/cluster"
	"github.com/vacate/vacate/internal/daemon"
	"github.com/vacate/vacate/internal/settings"
)

func newRun() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Drain nodes before AWS takes them",
		Long: "Takes AWS's notices from an SQS queue, records each on its Node, and gets the pods off in time.\n" +
			"Every flag can also be set as a variable: --queue-url as VACATE_QUEUE_URL.",
		Example: "  vacate run --queue-url prod-notices --cluster-name prod\n" +
			"  vacate run --queue-url prod-shadow --dry-run --context prod",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.Resolve(os.Getenv); err != nil {
				return err
			}
			return run(cmd.Context(), s, cmd.ErrOrStderr())
		},
	}
	cmd.Flags().AddFlagSet(s.Flags)
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  %s\n\nExamples:\n%s\n%s", cmd.UseLine(), cmd.Example, s.Usage())
		return err
	})
	return cmd
}

func run(ctx context.Context, s *settings.Settings, stderr io.Writer) error {
	o := s.Options
	kube, namespace, err := cluster.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return err
	}
	o.Version = version()
	o.Kubernetes, o.Self.Namespace = kube, cmp.Or(o.Self.Namespace, namespace)
	o.Kubernetes.UserAgent = "vacate/" + o.Version
	if o.AWS, err = cloud.Load(ctx, s.Access); err != nil {
		return err
	}
	logging := &slog.HandlerOptions{Level: s.LogLevel}
	if o.Log = slog.New(slog.NewTextHandler(stderr, logging)); s.JSONLogs {
		o.Log = slog.New(slog.NewJSONHandler(stderr, logging))
	}
	// Parts of client-go still log through klog's global.
	klog.SetLogger(daemon.LibraryLog(o.Log))
	return daemon.Run(ctx, o)
}
