package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/vacate/vacate/internal/cli"
	"github.com/vacate/vacate/internal/sandbox/process"
	"github.com/vacate/vacate/internal/sandbox/world"
)

// "vacate" in a script always succeeds, and ends its stderr with the exit code.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"vacate": func() {
		fmt.Fprintln(os.Stderr, "exit", cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}})
}

func TestScripts(t *testing.T) {
	w, err := world.Start(t.Context(), world.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	ports, err := process.FreePorts(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, w.Env()...)
		config, err := os.ReadFile(w.File("kubeconfig"))
		if err != nil {
			return err
		}
		closed := strings.ReplaceAll(string(config), w.Config().Host, fmt.Sprintf("http://127.0.0.1:%d", ports[0]))
		return os.WriteFile(filepath.Join(env.WorkDir, "unreachable"), []byte(closed), 0o600)
	}})
}
