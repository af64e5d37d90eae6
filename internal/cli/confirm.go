package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// confirm returns nil only for a yes.
func confirm(ctx context.Context, in io.Reader, out io.Writer, question string) error {
	_, _ = fmt.Fprintf(out, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	// A read of the terminal cannot be cancelled. If ctx ends first, the process is about to.
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n')
		answers <- line
	}()
	select {
	case answer := <-answers:
		if answer == "" {
			_, _ = fmt.Fprintln(out)
			return errors.New("nothing was changed, since there is nobody to ask: pass --yes")
		}
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return problem{errors.New("nothing was changed")}
}
