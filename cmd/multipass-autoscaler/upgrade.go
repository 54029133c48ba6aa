package main

import (
	"github.com/spf13/cobra"

	"multipass-autoscaler/masterkube"
)

func newUpgradeCommand(g *globals) *cobra.Command {
	return withBringUp(&cobra.Command{
		Use:   "upgrade",
		Short: "Take the cluster to the config's kubernetesVersion",
		Long: `Take the cluster to the config's kubernetesVersion, which may be at most one minor version ahead.

It saves etcd in the state directory, upgrades the control plane, and applies the config as "up -d" does.
It then replaces the workers as "rollout" does. A worker that holds data, or for whose successor the budget
has no room, is upgraded in place, and its pods keep running. After any interruption, run it again.`,
		Args: namedArgs(),
	}, g, masterkube.Upgrade, new(true))
}
