// Vacate gets pods off EC2 nodes before AWS takes them.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/vacate/vacate/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
