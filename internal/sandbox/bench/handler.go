package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/process"
	"github.com/vacate/vacate/internal/sandbox/world"
)

// Handler is a program that drains nodes on notices from a queue.
type Handler struct {
	Name string
	Argv []string
}

// ParseHandler reads "[NAME=]PROGRAM [ARG...]". Arguments are split at spaces, with no quoting.
func ParseHandler(spec string) (Handler, error) {
	name, command, named := strings.Cut(spec, "=")
	if !named || strings.Contains(name, "/") || strings.Contains(name, " -") { // The = is an argument's.
		name, command = "", spec
	}
	argv := strings.Fields(command)
	if len(argv) == 0 {
		return Handler{}, fmt.Errorf("handler %q names no program; want [NAME=]PROGRAM [ARG...]", spec)
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return Handler{}, fmt.Errorf("finding handler %q: %w; build it first", spec, err)
	}
	return Handler{cmp.Or(name, filepath.Base(argv[0])), argv}, nil
}

func (h Handler) String() string { return h.Name }

func (h Handler) start(w *world.World) (session, error) {
	apiServer, err := url.Parse(w.Config().Host)
	if err != nil {
		return nil, err
	}
	// An empty queue under the same URL, whatever the last handler left.
	queue := w.AWS.CreateQueue(awssim.QueueSpec{Name: w.Queue.Name()})
	endpoint := *w.AWSConfig().BaseEndpoint
	// What aws-node-termination-handler needs beyond the world's own variables.
	p, err := w.Run("handler", h.Argv,
		"ENABLE_SQS_TERMINATION_DRAINING=true",
		"CHECK_TAG_BEFORE_DRAINING=false",
		"AWS_ENDPOINT="+endpoint,
		"INSTANCE_METADATA_URL="+endpoint,
		"NODE_NAME=handler",
		"KUBERNETES_SERVICE_HOST="+apiServer.Hostname(),
		"KUBERNETES_SERVICE_PORT="+apiServer.Port(),
	)
	return running{p, queue}, err
}

type running struct {
	process *process.Process
	queue   *awssim.Queue
}

// strike only sends the notices. Were the instances to go too, their events would fall into later trials.
func (r running) strike(_ context.Context, targets []target) error {
	for _, t := range targets {
		r.queue.Publish(awssim.SpotInterruption(t.instance, awssim.Terminate, time.Now()))
	}
	return nil
}

func (r running) busy() (bool, error) {
	select {
	case <-r.process.Done():
		return false, cmp.Or(r.process.Wait(), errors.New("it exited; a handler has to keep running"))
	default:
		return r.queue.Len() > 0, nil
	}
}

// stop asks first, so that a handler can give up its Lease for its next turn.
func (r running) stop() { r.process.Stop(10 * time.Second) }
