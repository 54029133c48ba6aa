package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/admin"
	"multipass-autoscaler/internal/server"
)

func addPlaintextFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("plaintext", false, "serve the autoscaler without TLS; only on loopback or a Unix socket")
}

// withAdmin makes a command's RunE of a function that needs the running provider.
func (g *globals) withAdmin(run func(cmd *cobra.Command, client *admin.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := g.dial(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(cmd, client, args)
	}
}

// dial connects to the running provider.
func (g *globals) dial(cmd *cobra.Command) (*admin.Client, error) {
	client, err := g.findProvider(cmd.Context())
	if errors.Is(err, server.ErrNotRunning) {
		return nil, fmt.Errorf("%w\nStart one with `up`, `start`, `serve` or `sandbox`. If one runs, pass the same --config and --state-dir as it has", err)
	}
	return client, err
}

// findProvider falls back on the cluster's sandbox unless --state-dir is given.
func (g *globals) findProvider(ctx context.Context) (*admin.Client, error) {
	if g.stateDirFlag != "" { // The config is not needed then, and may be broken.
		dir, err := filepath.Abs(g.stateDirFlag)
		if err != nil {
			return nil, err
		}
		return server.Dial(ctx, dir)
	}
	_, dirs, err := g.loadBoth()
	if err != nil {
		return nil, err
	}
	var notRunning error
	for _, dir := range dirs {
		client, err := server.Dial(ctx, dir)
		if !errors.Is(err, server.ErrNotRunning) {
			return client, err
		}
		notRunning = cmp.Or(notRunning, err)
	}
	return nil, notRunning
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
