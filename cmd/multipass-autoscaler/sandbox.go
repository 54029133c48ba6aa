package main

import (
	"bufio"
	_ "embed"
	"errors"
	"os"
	"text/template"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/sandbox"
)

//go:embed sandbox.txt
var sandboxWelcome string

func newSandboxCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run the provider over simulated machines, with no Multipass and no root",
		Long: `Run the provider over simulated machines, on a real control plane on loopback.

It downloads etcd, Kubernetes and the cluster-autoscaler once, unless you bring your own.
$CLUSTER_AUTOSCALER may name a program, or be "none". Each run starts empty. Ctrl-C ends it.`,
		Args: namedArgs(),
	}
	plaintext := addPlaintextFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		found, err := g.find(cmd, target.Simulate)
		if err != nil {
			return err
		}
		options := sandbox.Options{
			Config: found.Config, StateDir: found.Dir, Plaintext: *plaintext, Progress: cmd.ErrOrStderr(),
			Autoscaler: os.Getenv(sandbox.AutoscalerVariable), Demand: sandbox.Wanted,
		}
		cmd.PrintErrln("Starting a control plane")
		box, err := sandbox.Start(cmd.Context(), options)
		if err != nil {
			return err
		}
		defer box.Stop()
		if err := printSandboxWelcome(cmd, options, box); err != nil {
			return err
		}
		return box.Wait(cmd.Context())
	}
	return cmd
}

func printSandboxWelcome(cmd *cobra.Command, options sandbox.Options, box *sandbox.Sandbox) error {
	self := shellescape.QuoteCommand([]string{os.Args[0], "--state-dir", options.StateDir})
	group := options.Config.NodeGroups[0]
	welcome := template.Must(template.New("").Funcs(template.FuncMap{"quote": shellescape.Quote}).Parse(sandboxWelcome))
	// One write, or the provider's log could land in the middle of a command.
	out := bufio.NewWriter(cmd.OutOrStdout())
	err := welcome.Execute(out, map[string]any{
		"Self": self, "Sandbox": box, "Autoscaler": box.Autoscaler(), "Group": group, "Size": min(group.Min+1, group.Max),
	})
	return errors.Join(err, out.Flush())
}
