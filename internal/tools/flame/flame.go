// Package flame samples a Python process in a running pod with py-spy, and draws where its time goes.
package flame

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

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
	// VM, if set, returns a shell on a node that is one of our VMs, and nil for any other.
	VM func(ctx context.Context, node string) Shell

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

// hold keeps a node of ours from being scaled down between scripts too, such as while the user
// chooses a process. A failure is left to the scripts, which take the same hold.
func (s Shell) hold(ctx context.Context) (release func()) {
	ctx, cancel := context.WithCancel(ctx)
	var holding sync.WaitGroup
	holding.Go(func() { _, _ = s(ctx, holdOnly, nil, nil) })
	return func() {
		cancel()
		holding.Wait()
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
	if o.Image == "" && o.VM != nil {
		if shell := o.VM(ctx, target.pod.Spec.NodeName); shell != nil {
			defer shell.hold(ctx)()
			return o.profile(ctx, shell, target, pySpy)
		}
	}

	debug := newDebugPod(client, o, target)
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
		defer showProgress(o.Progress, o.Sampling.duration())()
	}
	stacks, err := record(ctx, shell, process, o.Sampling, pySpy)
	if err != nil {
		return nil, err
	}
	return &Profile{Pod: o.Namespace + "/" + o.Pod, Process: process, Rate: o.Sampling.rate, Stacks: stacks}, nil
}

// showProgress draws a bar until the function that it returns is called.
func showProgress(w io.Writer, total time.Duration) (stop func()) {
	const full, empty = "##############################", "                              "
	done, erased := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(erased)
		for start := time.Now(); ; {
			elapsed := min(time.Since(start), total)
			filled := int(elapsed * time.Duration(len(full)) / total)
			fmt.Fprintf(w, "\r[%s%s] %4.0fs", full[:filled], empty[filled:], elapsed.Seconds())
			select {
			case <-time.After(200 * time.Millisecond):
			case <-done:
				fmt.Fprintf(w, "\r%*s\r", len(full)+len("[] 3600s"), "")
				return
			}
		}
	}()
	return func() {
		close(done)
		<-erased
	}
}
