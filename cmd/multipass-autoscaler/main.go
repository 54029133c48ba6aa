// Command multipass-autoscaler lets the cluster-autoscaler grow and shrink a cluster of Multipass VMs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/logging"
)

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	logging.Setup()
	root := commandFor(os.Args[0])
	os.Exit(execute(interruptible(), root))
}

// interruptible ends at the first signal, so that a command can tidy up. The second ends the process.
func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}

// execute runs a command line, prints its error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	root.InitDefaultCompletionCmd() // Cobra would add it too late to be marked.
	markUsageErrors(root)
	cmd, err := root.ExecuteContextC(ctx)
	stderr := root.ErrOrStderr()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "Interrupted.")
		return exitInterrupted
	case ctx.Err() != nil:
		fmt.Fprintf(stderr, "Interrupted: %v\n", err)
		return exitInterrupted
	case errors.As(err, new(usageError)):
		fmt.Fprintf(stderr, "Error: %v\nUsage: %s\nRun '%s --help' for more.\n", err, cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	default:
		fmt.Fprintf(stderr, "Error: %v\n", err)
		return exitFailure
	}
}
