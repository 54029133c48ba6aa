package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/proto/adminpb"
)

func addPlaintextFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("plaintext", false, "serve the autoscaler without TLS; only on loopback or a Unix socket")
}

// adminRun is a command that needs the running provider.
type adminRun func(cmd *cobra.Command, client *admin.Client, args []string) error

// reading makes a command's RunE.
func (g *globals) reading(run adminRun) func(*cobra.Command, []string) error {
	return g.withProvider(false, run)
}

// changing is reading for a command that changes the cluster, which it names first.
func (g *globals) changing(run adminRun) func(*cobra.Command, []string) error {
	return g.withProvider(true, run)
}

func (g *globals) withProvider(changes bool, run adminRun) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		found, err := g.find(cmd, target.Use)
		if err != nil {
			return err
		}
		client, err := server.Dial(cmd.Context(), found.Dir)
		if errors.Is(err, server.ErrNotRunning) {
			return fmt.Errorf("%w\nStart one with `up`, `start`, `serve` or `sandbox`. If one runs, pass the same --config and --state-dir as it has", err)
		} else if err != nil {
			return err
		}
		defer client.Close()
		if changes {
			status, err := client.Status(cmd.Context(), &adminpb.StatusRequest{})
			if err != nil {
				return err
			}
			announce(cmd, status.GetCluster(), found.Dir)
		}
		return run(cmd, client, args)
	}
}

// progressTo prints the lines of a wait.
func progressTo(cmd *cobra.Command) admin.Progress {
	return func(line string) { cmd.PrintErrln(line) }
}

// carriesOn tells a user who interrupts a wait that this has not undone the request.
func carriesOn(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("the provider carries on with the request; follow it with `status --watch`")
	}
	return err
}

// printText is print for a result whose text is at hand.
func (f *outputFormat) printText(cmd *cobra.Command, value any, text string) error {
	return f.printLine(cmd, value, "%s", strings.TrimSuffix(text, "\n"))
}
