package cli

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/vacate/vacate/internal/record"
)

// stamp is set by the linker.
var stamp string

func version() string {
	if info, ok := debug.ReadBuildInfo(); stamp == "" && ok {
		return info.Main.Version
	}
	return stamp
}

func newVersion() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  vacate version\n  vacate version -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := struct {
				Version      string `json:"version"`
				Go           string `json:"go"`
				Platform     string `json:"platform"`
				RecordFormat int    `json:"recordFormat"`
			}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, record.Version}
			switch output {
			case "json":
				return json.NewEncoder(cmd.OutOrStdout()).Encode(v)
			case "text":
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "vacate %s (%s, %s)\n", v.Version, v.Go, v.Platform)
				return err
			}
			return fmt.Errorf("--output is %q: use text or json", output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}
