package main

import (
	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/service/target"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "multipass-autoscaler",
		Short: "A Kubernetes cluster of Multipass VMs that the stock cluster-autoscaler grows and shrinks",
		Example: `  multipass-autoscaler up -d      # make a cluster
  multipass-autoscaler status     # see its nodes
  multipass-autoscaler down       # remove it
  multipass-autoscaler sandbox    # try it without Multipass`,
		Version:       readBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	g := addGlobalFlags(root)

	addCommands(root, "Run a whole cluster:", []*cobra.Command{
		newUpCommand(g),
		newStopCommand(g),
		newStartCommand(g),
		newUpgradeCommand(g),
		newDownCommand(g),
		newLogsCommand(g),
		newDoctorCommand(g),
		newManifestsCommand(g),
	})
	addCommands(root, "Run the provider alone:", []*cobra.Command{
		newServeCommand(g),
		newSandboxCommand(g),
	})
	addCommands(root, "Work with a running provider:", []*cobra.Command{
		newStatusCommand(g),
		newWhyCommand(g),
		newScaleCommand(g),
		newRolloutCommand(g),
		newNodeCommand(g), newHostCommand(g),
		newImageCommand(g),
		newFaultCommand(g),
	})
	addCommands(root, "Test and inspect:", []*cobra.Command{
		newEndpointsCommand(g),
		newOperationCommand(g),
		newFlameCommand(g),
		newScenarioCommand(g),
		newImportCommand(g),
	})
	root.AddCommand(newConfigCommand(g), newCacheCommand(), newVersionCommand())
	return root
}

func addCommands(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// globals holds the flags that every command takes.
type globals struct {
	flags target.Flags
}

func addGlobalFlags(root *cobra.Command) *globals {
	g := &globals{}
	flags := root.PersistentFlags()
	flags.StringVar(&g.flags.Config, "config", "", "read the configuration from `FILE` (default: multipass-autoscaler.yaml or .yml here, else what the cluster last ran with)")
	flags.StringVar(&g.flags.StateDir, "state-dir", "", "keep the store and certificates in `DIR` (default: one per cluster in your state directory)")
	flags.VarP(logging.Verbosity(), "verbosity", "v", "log in more detail, with `N` from 1 to 4")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	cobra.CheckErr(root.MarkPersistentFlagDirname("state-dir"))
	return g
}

func (g *globals) find(cmd *cobra.Command, purpose target.Purpose) (target.Target, error) {
	return target.Find(cmd.Context(), g.flags, purpose)
}

// announce tells which cluster a command is about to change.
func announce(cmd *cobra.Command, name, stateDir string) {
	kind := "Cluster"
	if statedir.IsSandbox(stateDir) {
		kind = "Sandbox"
	}
	cmd.PrintErrf("%s %s, in %s\n", kind, name, terminal.Printable(stateDir))
}
