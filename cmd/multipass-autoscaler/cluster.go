package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/masterkube"
	"multipass-autoscaler/masterkube/progress"
)

// withCluster gives a command its cluster. With no config file at hand, that has the one it last
// ran with, so that a command from another directory does not apply the defaults to it.
func (g *globals) withCluster(run func(*cobra.Command, masterkube.Cluster) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) (err error) {
		cluster := masterkube.Cluster{Report: progress.NewPrinter(cmd.ErrOrStderr()).Report}
		if cluster.Config, cluster.Dir, err = g.load(); err != nil {
			return err
		}
		if cluster.ConfigFile, err = g.configFile(); err != nil {
			return err
		}
		if cluster.ConfigFile == "" {
			if err := cluster.RecallConfig(); err != nil {
				return err
			}
		}
		cluster.KeepVersion()
		return run(cmd, cluster)
	}
}

// configFile returns the absolute path of the file that load reads, if it reads one.
func (g *globals) configFile() (string, error) {
	if g.configFlag != "" {
		return filepath.Abs(g.configFlag)
	}
	if _, err := os.Stat(config.DefaultFile); err == nil {
		return filepath.Abs(config.DefaultFile)
	}
	return "", nil
}
