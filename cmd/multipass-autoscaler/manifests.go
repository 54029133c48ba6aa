package main

import (
	"io"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/service/target"
)

func newManifestsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the autoscaler's objects, for a cluster that up did not make",
		Long: `Print the cluster-autoscaler with its RBAC, set to call this host at the config's advertiseAddress
or listen. The output holds the autoscaler's private key.

If the config's kubeconfig works, the release matches that cluster, and the definition of Operations
is included unless KubeDiag's is there.`,
		Example: "  multipass-autoscaler manifests | kubectl apply -f -",
		Args:    namedArgs(),
	}
	sidecar := cmd.Flags().Bool("sidecar", false, "add the endpoints sidecar to the autoscaler's pod")
	crd := cmd.Flags().Bool("crd", false, "include the definition of Operations, whatever the cluster has")
	output := addOutputFlag(cmd)
	cmd.RunE = g.withCluster(target.Apply, func(cmd *cobra.Command, cluster chosenCluster) error {
		cluster.Config.Endpoints.Sidecar = cluster.Config.Endpoints.Sidecar || *sidecar
		objects, err := cluster.Manifests(cmd.Context(), *crd)
		if err != nil {
			return err
		}
		list := map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}
		return output.print(cmd, list, func(w io.Writer) error { return manifest.Write(w, objects) })
	})
	return cmd
}
