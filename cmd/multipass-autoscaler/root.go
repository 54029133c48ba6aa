package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/internal/logging"
	"multipass-autoscaler/internal/statedir"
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
		newScaleCommand(g),
		newNodeCommand(g),
		newImageCommand(g),
		newFaultCommand(g),
	})
	addCommands(root, "Test and inspect:", []*cobra.Command{
		newEndpointsCommand(g),
		newOperationCommand(g),
		newFlameCommand(g),
		newScenarioCommand(g),
	})
	root.AddCommand(newConfigCommand(g), newVersionCommand())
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
	configFlag   string
	stateDirFlag string
}

func addGlobalFlags(root *cobra.Command) *globals {
	g := &globals{}
	flags := root.PersistentFlags()
	flags.StringVar(&g.configFlag, "config", "", "read the configuration from `FILE` (default: multipass-autoscaler.yaml here, else built-in defaults)")
	flags.StringVar(&g.stateDirFlag, "state-dir", "", "keep the store and certificates in `DIR` (default: one per cluster in your state directory)")
	flags.VarP(logging.Verbosity(), "verbosity", "v", "log in more detail, with `N` from 1 to 4")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	cobra.CheckErr(root.MarkPersistentFlagDirname("state-dir"))
	return g
}

// load returns the configuration and the cluster's state directory, which may not exist yet.
func (g *globals) load() (*config.Config, string, error) {
	return g.loadWith(statedir.Cluster)
}

// loadSandbox is load for the sandbox, which has a default directory of its own.
func (g *globals) loadSandbox() (*config.Config, string, error) {
	return g.loadWith(statedir.Sandbox)
}

// loadBoth is load with the directories in which to look for a provider, in order: the cluster's
// and its sandbox's, or only that of --state-dir.
func (g *globals) loadBoth() (*config.Config, []string, error) {
	cfg, dir, err := g.load()
	if err != nil || g.stateDirFlag != "" {
		return cfg, []string{dir}, err
	}
	sandboxDir, err := statedir.Sandbox(cfg.Cluster)
	return cfg, []string{dir, sandboxDir}, err
}

func (g *globals) loadWith(defaultDir func(cluster string) (string, error)) (*config.Config, string, error) {
	cfg, err := config.Load(g.configFlag)
	if err != nil {
		return nil, "", err
	}
	dir := g.stateDirFlag
	if dir == "" {
		if dir, err = defaultDir(cfg.Cluster); err != nil {
			return nil, "", err
		}
	}
	dir, err = filepath.Abs(dir)
	return cfg, dir, err
}
