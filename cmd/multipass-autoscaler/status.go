package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
)

func newStatusCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the groups, the VMs, the budget and the autoscaler's last call",
		Long: `Show the groups, the VMs, the budget and the autoscaler's last call.

With --watch, a terminal is redrawn in place. A pipe gets a report after each change, and with
-o json each report is one line.`,
		Args: namedArgs(),
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing changes until interrupted")
	output := addOutputFlag(cmd)
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		if *watch {
			if err := watchStatus(cmd, client, *output); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil // Ctrl-C is how a watch is meant to end.
		}
		status, err := client.Status(cmd.Context(), &adminpb.StatusRequest{Survey: true})
		if err != nil {
			return err
		}
		return output.printText(cmd, status, admin.Report(status, time.Now()))
	})
	return cmd
}

func watchStatus(cmd *cobra.Command, client *admin.Client, output outputFormat) error {
	out := cmd.OutOrStdout()
	if file, ok := out.(*os.File); ok && output == outputText && terminal.Is(file) {
		return redrawStatus(cmd.Context(), client, file)
	}
	return client.Follow(cmd.Context(), func(status *adminpb.StatusResponse) error {
		if output == outputJSON {
			return writeJSON(out, status, "")
		}
		now := time.Now()
		_, err := fmt.Fprintf(out, "--- %s\n%s", now.Format(time.TimeOnly), admin.Report(status, now))
		return err
	})
}

// redrawStatus draws at each change, and each second for the sake of the ages.
func redrawStatus(ctx context.Context, client *admin.Client, screen *os.File) error {
	updates := make(chan *adminpb.StatusResponse)
	var watch errgroup.Group
	watch.Go(func() error {
		defer close(updates)
		return client.Follow(ctx, func(status *adminpb.StatusResponse) error {
			updates <- status
			return nil
		})
	})
	for status, open := <-updates; open; {
		_, height, _ := term.GetSize(int(screen.Fd()))
		fmt.Fprint(screen, frame(admin.Report(status, time.Now()), height))
		select {
		case status, open = <-updates:
		case <-time.After(time.Second):
		}
	}
	return watch.Wait()
}

// frame overwrites the screen without clearing it first, which would flicker. Long lines are cut,
// and so is a long report, as either would scroll its top away.
func frame(report string, height int) string {
	const home, clearLine, clearBelow, noWrap, wrap = "\x1b[H", "\x1b[K", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	lines := slices.Collect(strings.Lines(report))
	if shown := height - 2; shown > 0 && len(lines) >= height {
		lines = append(lines[:shown], fmt.Sprintf("(%d more lines; `status` shows them all)\n", len(lines)-shown))
	}
	return home + noWrap + clearLine + strings.Join(lines, clearLine) + clearBelow + wrap
}
