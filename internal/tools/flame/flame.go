// Package flame samples a Python process in a running pod with py-spy, and draws where its time goes.
package flame

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// ErrNoVM says that a node cannot be reached as one of our VMs, and so needs a debug pod.
var ErrNoVM = errors.New("the node is not one of our VMs")

// Options says what to profile, and how.
type Options struct {
	Cluster        *rest.Config
	Namespace, Pod string
	// Container is empty for all of the pod's.
	Container string
	Choice    Choice
	Sampling  Sampling

	// PySpy is a file to use in place of the pinned release.
	PySpy string
	// Image forces a debug pod, and DebugNamespace puts that elsewhere than beside the target.
	Image, DebugNamespace string
	// OpenVM, if set, returns a shell on a node, or ErrNoVM. The node is not scaled down until ctx ends.
	OpenVM func(ctx context.Context, node string) (Shell, error)

	Progress io.Writer
	// Animate lets progress rewrite its line.
	Animate bool
}

// Shell runs a script of ours as root among a node's processes, and returns its standard output.
// The arguments reach the script as they are.
type Shell func(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error)

// within returns a shell that gives each script this long.
func (s Shell) within(limit time.Duration) Shell {
	return func(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		output, err := s(ctx, script, args, stdin)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, fmt.Errorf("the node gave no answer in %v; if an Operation or another profile runs there, try again after it", limit)
		}
		return output, err
	}
}

// Capture profiles one process, and leaves nothing behind in the cluster.
func Capture(ctx context.Context, o Options) (_ *Profile, err error) {
	client, err := kubernetes.NewForConfig(o.Cluster)
	if err != nil {
		return nil, err
	}
	target, err := findTarget(ctx, client, o.Namespace, o.Pod, o.Container)
	if err != nil {
		return nil, err
	}
	// Without -i, any trouble in getting py-spy comes before anything is made in the cluster.
	var pySpy []byte
	if o.Image == "" || o.PySpy != "" {
		if pySpy, err = o.loadPySpy(ctx, client, target); err != nil {
			return nil, err
		}
	}
	if o.Image == "" && o.OpenVM != nil {
		ctx, releaseNode := context.WithCancel(ctx)
		defer releaseNode()
		shell, err := o.OpenVM(ctx, target.pod.Spec.NodeName)
		if err == nil {
			return o.profile(ctx, shell, target, pySpy)
		}
		if !errors.Is(err, ErrNoVM) {
			return nil, err
		}
	}

	debug := &debugPod{cluster: o.Cluster, core: client.CoreV1(), pod: debugPodSpec(o, target)}
	defer func() { err = errors.Join(err, debug.remove(ctx)) }()
	fmt.Fprintf(o.Progress, "Starting the debug pod %s on %s\n", debug.pod.Name, target.pod.Spec.NodeName)
	if err := debug.start(ctx); err != nil {
		return nil, err
	}
	if pySpy == nil && !hasPySpy(ctx, debug.shell) {
		if pySpy, err = o.loadPySpy(ctx, client, target); err != nil {
			return nil, err
		}
	}
	return o.profile(ctx, debug.shell, target, pySpy)
}

func (o Options) profile(ctx context.Context, shell Shell, target target, pySpy []byte) (*Profile, error) {
	processes, err := listProcesses(ctx, shell, target.containers)
	if err != nil {
		return nil, err
	}
	process, err := o.Choice.pick(ctx, processes)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(o.Progress, "Sampling %s for %v: %.80s\n", process, o.Sampling.duration(), process.Command)
	if o.Animate {
		defer showProgress(ctx, o.Progress, o.Sampling.duration())()
	}
	stacks, err := record(ctx, shell, process, o.Sampling, pySpy)
	if err != nil {
		return nil, err
	}
	return &Profile{Pod: o.Namespace + "/" + o.Pod, Process: process, Rate: o.Sampling.rate, Stacks: stacks}, nil
}

// showProgress draws a bar until the function that it returns is called.
func showProgress(ctx context.Context, w io.Writer, total time.Duration) (stop func()) {
	const width = 30
	ctx, cancel := context.WithCancel(ctx)
	start := time.Now()
	var drawing sync.WaitGroup
	drawing.Go(func() {
		wait.Until(func() {
			elapsed := min(time.Since(start), total)
			fmt.Fprintf(w, "\r[%-*s] %4.0fs", width, strings.Repeat("#", int(elapsed*width/total)), elapsed.Seconds())
		}, 200*time.Millisecond, ctx.Done())
	})
	return func() {
		cancel()
		drawing.Wait()
		fmt.Fprintf(w, "\r%*s\r", width+len("[] 3600s"), "")
	}
}
