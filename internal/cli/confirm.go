package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// confirm returns nil only for a yes.
func confirm(ctx context.Context, in io.Reader, out io.Writer, question string) error {
	return ask(ctx, in, out, question+" [y/N]", func(answer string) bool { return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") })
}

// ask returns nil only for an answer that agrees.
func ask(ctx context.Context, in io.Reader, out io.Writer, question string, agrees func(string) bool) error {
	_, _ = fmt.Fprintf(out, "\n%s ", question)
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
		if agrees(strings.TrimSpace(answer)) {
			return nil
		}
	case <-ctx.Done():
	}
	return problem{errors.New("nothing was changed")}
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
