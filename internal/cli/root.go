// Package cli is the command line, with one file to a command.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vacate/vacate/internal/nth"
	"github.com/vacate/vacate/internal/settings"
)

// exitCannotRun is the exit code of a command that could not do its work at all.
const exitCannotRun = 2

// Main runs a command and returns the exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "vacate",
		Short: "vacate gets pods off EC2 nodes before AWS takes them",

		SilenceUsage: true, SilenceErrors: true,
	}
	runSettings := settings.New()
	root.AddCommand(newRun(runSettings), newVersion())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.SetArgs(impliedRun(nth.Respell(args, runSettings.Flags), runSettings.Flags))
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil && ctx.Err() == nil {
		_, _ = fmt.Fprintln(stderr, "vacate:", oneLine(err.Error()))
		return exitCannotRun
	}
	return 0
}

// impliedRun lets the image be started as a handler with no commands is: with flags alone, or in a pod with nothing.
func impliedRun(args []string, flags *pflag.FlagSet) []string {
	implied := len(args) == 0 && os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	if len(args) > 0 && strings.HasPrefix(args[0], "--") {
		name, _, _ := strings.Cut(args[0][2:], "=")
		implied = flags.Lookup(name) != nil && !slices.Contains(args, "run")
	}
	if implied {
		return append([]string{"run"}, args...)
	}
	// Given nil, cobra would read os.Args.
	return append([]string{}, args...)
}

// oneLine also keeps a server's text from putting control sequences on the terminal.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
