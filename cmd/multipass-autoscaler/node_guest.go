package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/target"
)

func newNodeShellCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell NAME [-- COMMAND [ARG...]]",
		Short: "Open a shell on a node, or run a command there",
		Long: `Open a shell on a node or the control plane, as the user who may use sudo, or run a command there.

A command gets its arguments exactly as you give them, and its exit code is passed on. The autoscaler
may still remove the node meanwhile.`,
		Example: `  multipass-autoscaler node shell dev-small-x7k2-9fq4m
  multipass-autoscaler node shell dev-small-x7k2-9fq4m -- sudo crictl ps`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			return namedArgs("NAME")(cmd, args)
		},
		ValidArgsFunction: completeArgs(g.runningVMs),
	}
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		session := guest.Session{Argv: args[1:], Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
		return g.attend(cmd, client, args[0], session)
	})
	return cmd
}

func newNodeLogsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "logs NAME",
		Short:             "Print the logs of a node's kubelet and containerd",
		Args:              namedArgs("NAME"),
		ValidArgsFunction: completeArgs(g.runningVMs),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new lines")
	lines := cmd.Flags().Uint("tail", 0, "start with only the last `N` lines (default: all)")
	units := cmd.Flags().StringSliceP("unit", "u", []string{"kubelet", "containerd"}, "print the log of this systemd `UNIT`")
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		argv := []string{"sudo", "journalctl", "--no-pager", "--output=short-iso", "--lines=all"}
		if cmd.Flags().Changed("tail") {
			argv = append(argv, "--lines="+strconv.FormatUint(uint64(*lines), 10))
		}
		if *follow {
			argv = append(argv, "--follow")
		}
		for _, unit := range *units {
			argv = append(argv, "--unit="+unit)
		}
		err := g.attend(cmd, client, args[0], guest.Session{Argv: argv, Stdout: terminal.PlainStream(cmd.OutOrStdout()), Stderr: terminal.PlainStream(cmd.ErrOrStderr())})
		if *follow && errors.Is(err, context.Canceled) {
			return nil // Ctrl-C is how that is meant to end.
		}
		return err
	})
	return cmd
}

// attend connects by itself, with the provider's key and the host key that the provider has pinned.
func (g *globals) attend(cmd *cobra.Command, client *admin.Client, name string, session guest.Session) error {
	found, err := g.find(cmd, target.Use)
	if err != nil {
		return err
	}
	if statedir.IsSandbox(found.Dir) {
		return errors.New("a sandbox's nodes are simulated, so they have no shell and no logs")
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if err := client.RequireRunning(ctx, name); err != nil {
		return err
	}
	guests := guest.NewPool(found.Config, found.Dir, host.Exec(found.Config))
	defer guests.Close()
	// On a raw terminal, Ctrl-C would not end a long wait for the guest.
	if err := guests.Connect(ctx, name); err != nil {
		return err
	}
	if terminal.Is(session.Stdin) && terminal.Is(session.Stdout) {
		keyboard := int(session.Stdin.(*os.File).Fd())
		before, err := term.MakeRaw(keyboard)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(keyboard, before) }() // Only a terminal that is gone can fail.
		session.Terminal = followTerminal(ctx, int(session.Stdout.(*os.File).Fd()))
	}
	code, err := guests.Attend(ctx, name, session)
	if code != 0 {
		return guestExitError(code)
	}
	return err
}

// followTerminal polls the size, as Windows has no signal for a change.
func followTerminal(ctx context.Context, screen int) *guest.Terminal {
	measure := func() (size guest.Size) {
		size.Columns, size.Rows, _ = term.GetSize(screen) // The guest takes zeros for unknown.
		return size
	}
	resized, last := make(chan guest.Size), measure()
	described := &guest.Terminal{Type: cmp.Or(os.Getenv("TERM"), "xterm"), Size: last, Resized: resized}
	go func() {
		for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-ticks {
			if size := measure(); size != last {
				select {
				case resized <- size:
					last = size
				case <-ctx.Done():
				}
			}
		}
	}()
	return described
}

// guestExitError is the exit code of a guest's program, which has said for itself what went wrong.
type guestExitError int

func (code guestExitError) Error() string { return fmt.Sprintf("exit code %d", int(code)) }
