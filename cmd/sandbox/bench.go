package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/vacate/vacate/internal/sandbox/bench"
	"github.com/vacate/vacate/internal/sandbox/toolchain"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time handlers beside the least that their work can take",
		Long: `Time one Spot notice, and many at once, on a real API server. Each handler is shown
beside the floor: the same cordons and evictions, sent directly.

A handler gets the environment of "sandbox up" and the variables of
aws-node-termination-handler's queue mode. It must find the cluster through
KUBECONFIG. Exit status 1 means that a handler left a trial unfinished.`,
		Example: `  sandbox bench --handler "bin/vacate run"
  sandbox bench --handler "new=bin/vacate run" --handler "old=bin/vacate-old run" --nodes 500`,
		Args: cobra.NoArgs,
	}
	var opts bench.Options
	flags := cmd.Flags()
	specs := flags.StringArray("handler", nil, "a handler to measure, as `[NAME=]COMMAND`; repeatable")
	flags.StringVar(&opts.Etcd, "etcd", "", "`path` of an etcd to use instead of the control plane's")
	flags.IntVar(&opts.Nodes, "nodes", 100, "notices in a storm")
	flags.IntVar(&opts.Rounds, "rounds", 3, "storms for each handler")
	flags.IntVar(&opts.Singles, "singles", 21, "single notices for each handler")
	flags.IntSliceVar(&opts.Concurrency, "concurrency", []int{4, 16, 64, 256}, "requests in flight to try for the floor")
	flags.DurationVar(&opts.StopTime, "stop-time", 0, "how long a pod takes to stop")
	flags.DurationVar(&opts.Timeout, "timeout", 2*time.Minute, "how long a handler gets for one trial")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, spec := range *specs {
			handler, err := bench.ParseHandler(spec)
			if err != nil {
				return err
			}
			opts.Handlers = append(opts.Handlers, handler)
		}
		if opts.Assets, err = toolchain.ControlPlane(cmd.Context(), cmd.ErrOrStderr()); err != nil {
			return fmt.Errorf("the benchmark needs a real control plane: %w", err)
		}
		report, err := bench.Run(cmd.Context(), opts, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if err := report.Print(cmd.OutOrStdout()); err != nil || report.Complete() {
			return err
		}
		return errProblem
	}
	return cmd
}
