package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/operation"
	"multipass-autoscaler/proto/inspectpb"
)

func newOperationCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "operation",
		Short: "List and run the scripts and functions that are kept on every node",
	}
	cmd.AddCommand(newOperationInstallCommand(g), newOperationListCommand(g), newOperationRunCommand(g))
	return cmd
}

func newOperationInstallCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Define Operations in the cluster of serve, unless KubeDiag has",
		Args:  namedArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := g.find(cmd, target.Use)
			if err != nil {
				return err
			}
			cluster, err := found.Access()
			if errors.Is(err, target.ErrNoCluster) {
				return fmt.Errorf("there is no cluster in %s; name the cluster with the config's key kubeconfig", found.Dir)
			} else if err != nil {
				return err
			}
			announce(cmd, found.Config.Cluster, found.Dir)
			if err := operation.Install(cmd.Context(), cluster); err != nil {
				return err
			}
			cmd.PrintErrln("The cluster defines Operations. Add one with kubectl apply; examples/operations has three.")
			return nil
		},
	}
}

func newOperationListCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show each Operation, and where it is in sync",
		Args:  namedArgs(),
	}
	out := addOutputFlag(cmd)
	cmd.RunE = g.reading(inspecting(func(cmd *cobra.Command, client inspectpb.InspectClient) error {
		list, err := client.ListOperations(cmd.Context(), &inspectpb.ListOperationsRequest{})
		if err != nil {
			return err
		}
		return out.printLine(cmd, list, "%s", strings.TrimSuffix(admin.OperationTable(list), "\n"))
	}))
	return cmd
}

func newOperationRunCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run NAME [KEY=VALUE...]",
		Short: "Run an Operation as root on several nodes at once",
		Long: `Run the current version of an Operation as root, by default on every running node but the
control plane. A failure on any node is a non-zero exit.`,
		Example: `  multipass-autoscaler operation run memory --all
  multipass-autoscaler operation run disk-usage --group small path=/var/lib/containerd`,
	}
	request := &inspectpb.RunOperationRequest{}
	cmd.Flags().StringSliceVar(&request.Nodes, "node", nil, "run on the node `NAME`; may be repeated")
	cmd.Flags().StringVar(&request.Group, "group", "", "run on the nodes of `GROUP`")
	cmd.Flags().BoolVar(&request.All, "all", false, "run on the control plane too")
	cmd.MarkFlagsMutuallyExclusive("node", "group", "all")
	out := addOutputFlag(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if len(args) == 0 {
			return errors.New("missing NAME")
		}
		request.Name = args[0]
		request.Parameters, err = parseParameters(args[1:])
		return err
	}
	cmd.RunE = g.changing(inspecting(func(cmd *cobra.Command, client inspectpb.InspectClient) error {
		run, err := client.RunOperation(cmd.Context(), request)
		if err != nil {
			return err
		}
		return errors.Join(out.printLine(cmd, run, "%s", strings.TrimSuffix(admin.RunReport(run), "\n")), runFailure(run))
	}))
	return cmd
}

func parseParameters(args []string) (map[string]string, error) {
	parameters := map[string]string{}
	for _, arg := range args {
		key, value, found := strings.Cut(arg, "=")
		if !found || key == "" {
			return nil, fmt.Errorf("%q is not KEY=VALUE; quote a value that has spaces", arg)
		}
		if _, repeated := parameters[key]; repeated {
			return nil, fmt.Errorf("the key %q is given twice", key)
		}
		parameters[key] = value
	}
	return parameters, nil
}

func runFailure(run *inspectpb.RunOperationResponse) error {
	failed := 0
	for _, result := range run.Nodes {
		if result.Outcome != operation.Succeeded && result.Outcome != operation.Skipped {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%s failed on %d of %d nodes", run.Name, failed, len(run.Nodes))
}

func inspecting(use func(*cobra.Command, inspectpb.InspectClient) error) adminRun {
	return func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		err := use(cmd, inspectpb.NewInspectClient(client.Conn))
		if status.Code(err) == codes.Unimplemented {
			return errors.New("the sandbox's nodes are simulated, so nothing can run on them; make real ones with: multipass-autoscaler up")
		}
		return err
	}
}
