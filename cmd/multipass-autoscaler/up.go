package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/masterkube"
)

// childFlag marks the process in which up and start run the provider.
const childFlag = "child"

func newUpCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Make a cluster that autoscales, and serve it",
		Long: `Make a control plane VM with pod networking, metrics-server and the cluster-autoscaler, add a
context to your kubeconfig, and run the provider.

Run it again to carry on after an interruption, or to apply a changed config. It takes over from a
provider that is running.`,
		Args: namedArgs(),
	}
	detach := cmd.Flags().BoolP("detach", "d", false, "leave the provider running in the background")
	return withBringUp(cmd, g, masterkube.Create, detach)
}

func newStartCommand(g *globals) *cobra.Command {
	return withBringUp(&cobra.Command{
		Use:   "start",
		Short: "Resume a cluster after stop or a reboot, with the provider in the background",
		Long: `Start the cluster's VMs, repair whatever holds an address that has moved, and leave the provider
running in the background.`,
		Args: namedArgs(),
	}, g, masterkube.Resume, new(true))
}

func withBringUp(cmd *cobra.Command, g *globals, mode masterkube.Mode, detach *bool) *cobra.Command {
	output := addOutputFlag(cmd)
	child := cmd.Flags().Bool(childFlag, false, "")
	cobra.CheckErr(cmd.Flags().MarkHidden(childFlag))
	purpose := map[masterkube.Mode]target.Purpose{masterkube.Create: target.Apply, masterkube.Upgrade: target.Apply, masterkube.Resume: target.Resume}[mode]
	cmd.RunE = g.withCluster(purpose, func(cmd *cobra.Command, cluster chosenCluster) error {
		if *child {
			return cluster.Serve(cmd.Context(), mode, cmd.InOrStdin(), cmd.OutOrStdout())
		}
		cluster.announce(cmd)
		printWarnings(cmd, cluster.Config)
		args := []string{cmd.Name(), "--" + childFlag, "--state-dir=" + cluster.Dir, "-v=" + logging.Verbosity().String()}
		if file := cluster.Config.Source.File; file != "" && !cluster.target.Recalled {
			args = append(args, "--config="+file)
		}
		provider, err := cluster.Up(cmd.Context(), mode, args)
		if errors.Is(err, context.Canceled) {
			cmd.PrintErrln(masterkube.Unfinished)
		}
		if err != nil {
			return err
		}
		if provider.Unapplied != nil {
			return errors.Join(provider.Unapplied, provider.Detach(), errors.New("the rest is applied, and the provider runs in the background; correct this, and run `up` again"))
		}
		if *detach {
			err = provider.Detach()
		}
		if mode == masterkube.Upgrade && err == nil {
			if err := cluster.UpgradeWorkers(cmd.Context(), &provider.Summary); err != nil {
				return err
			}
		}
		err = errors.Join(err, output.print(cmd, provider.Summary, func(w io.Writer) error { return provider.Summary.Write(w, mode) }))
		if err != nil || *detach {
			return err
		}
		return stayInFront(cmd, provider)
	})
	return cmd
}

func stayInFront(cmd *cobra.Command, provider *masterkube.Process) error {
	cmd.PrintErrln("\nThe provider runs until Ctrl-C.")
	err := provider.Wait(cmd.ErrOrStderr())
	if cmd.Context().Err() == nil && err == nil {
		cmd.PrintErrln("Another command has stopped this provider.")
		return nil
	}
	cmd.PrintErrln("\nThe provider has ended, but the VMs still run. `multipass-autoscaler stop` powers them off, `start` serves again, and `down` deletes them.")
	return err
}
