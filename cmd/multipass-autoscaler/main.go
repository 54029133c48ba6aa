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

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/base/terminal"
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
	os.Exit(execute(interruptible(), root, os.Args[1:]))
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
func execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.InitDefaultCompletionCmd() // Cobra would add it too late to be marked.
	markUsageErrors(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, is := errors.AsType[guestExitError](err); is {
		return int(code)
	}
	code, text := exitFailure, fmt.Sprintf("Error: %v", err)
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		code, text = exitInterrupted, "Interrupted."
	case ctx.Err() != nil:
		code, text = exitInterrupted, fmt.Sprintf("Interrupted: %v", err)
	case errors.As(err, new(usageError)):
		code, text = exitUsage, fmt.Sprintf("%s\nUsage: %s\nRun '%s --help' for more.", text, cmd.UseLine(), cmd.CommandPath())
	}
	// An error can quote a user's file, or a cluster's object.
	fmt.Fprintln(root.ErrOrStderr(), terminal.Printable(text))
	if cmd.Annotations[resultPrinted] == "" && wantsJSON(cmd, args) {
		_ = writeJSON(root.OutOrStdout(), map[string]any{"error": err.Error(), "exitCode": code}, "") // The exit code tells it too.
	}
	return code
}
