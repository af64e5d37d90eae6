// Package cli is the command line, with one file to a command.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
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
	root.AddCommand(newRun(), newVersion())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil && ctx.Err() == nil {
		_, _ = fmt.Fprintln(stderr, "vacate:", oneLine(err.Error()))
		return exitCannotRun
	}
	return 0
}

// oneLine also keeps a server's text from putting control sequences on the terminal.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
