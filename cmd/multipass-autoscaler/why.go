package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/why"
	"multipass-autoscaler/proto/adminpb"
)

func newWhyCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [pod/NAME | node/NAME]",
		Short: "Say why a pod has no node, or why a node stays",
		Long: `Say why a pod has no node, or why a node stays, and what would change that.

With no argument it answers for every pod that waits and for every node, and with "pods" or "nodes"
for all of that kind. A reason that is marked "inferred" was worked out by the autoscaler's rules.`,
		Example: `  multipass-autoscaler why
  multipass-autoscaler why pod/web-0 -n shop
  multipass-autoscaler why nodes -o json`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: completeArgs(func(cmd *cobra.Command) []string {
			choices := []string{"pods", "nodes"}
			for _, name := range g.nodeNames()(cmd) {
				choices = append(choices, "node/"+name)
			}
			return choices
		}),
	}
	namespace := cmd.Flags().StringP("namespace", "n", "", "look at the pods of `NS` (default: all, or \"default\" for a pod that is named)")
	output := addOutputFlag(cmd)
	var request *adminpb.WhyRequest
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		request, err = parseWhy(strings.Join(args, "/"), *namespace)
		return err
	}
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		response, err := client.Why(cmd.Context(), request)
		if err != nil {
			return err
		}
		return output.printText(cmd, response, admin.WhyReport(request, response))
	})
	return cmd
}

// parseWhy takes an object as kubectl does, and a pod also as the answers name it, with its namespace.
func parseWhy(object, namespace string) (*adminpb.WhyRequest, error) {
	kind, name, named := strings.Cut(object, "/")
	request := &adminpb.WhyRequest{Name: name, Namespace: namespace}
	switch strings.ToLower(kind) {
	case "pod", "pods", "po":
		request.Kind = why.PodKind
	case "node", "nodes", "no":
		request.Kind = why.NodeKind
	}
	if own, rest, qualified := strings.Cut(name, "/"); qualified && request.Kind == why.PodKind && cmp.Or(namespace, own) == own {
		request.Namespace, request.Name = own, rest
	}
	switch {
	case object != "" && request.Kind == "", named && request.Name == "", strings.Contains(request.Name, "/"):
		return nil, usageErrorf("expected pod/NAME, node/NAME, pods or nodes, found %.80q", object)
	case request.Kind == why.NodeKind && namespace != "":
		return nil, usageErrorf("a node is in no namespace; leave out --namespace")
	case request.Kind == why.PodKind && named:
		request.Namespace = cmp.Or(request.Namespace, "default")
	}
	return request, nil
}
