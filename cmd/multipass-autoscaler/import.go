package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/importer"
)

func newImportCommand(g *globals) *cobra.Command {
	var o importer.Options
	cmd := &cobra.Command{
		Use:   "import (--kubeconfig FILE | --from FILE...) --dir DIR",
		Short: "Make a config and a scenario for the sandbox from a real cluster",
		Long: `Make a config and a scenario for the sandbox from a real cluster, or from what kubectl has printed of it.

It only reads, and keeps only what the scheduler and the autoscaler go by: no Secret, environment,
command or image name. It lists what it could not carry over, and what it had to guess.`,
		Example: `  multipass-autoscaler import --kubeconfig ~/.kube/config --context prod --dir prod
  multipass-autoscaler import --kubeconfig ~/.kube/config --watch 1h --dir prod
  kubectl get nodes,pods,deploy,sts,ds,pdb,hpa -A -o yaml | multipass-autoscaler import --from - --dir prod`,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "read the cluster that `FILE` names")
	flags.StringVar(&o.Context, "context", "", "use the context `NAME` of the kubeconfig (default: its current one)")
	flags.StringArrayVar(&o.From, "from", nil, "read the YAML or JSON of kubectl get from each `FILE`, where - is standard input")
	flags.StringVar(&o.Dir, "dir", "", "write the files to `DIR`, which must be new or empty")
	flags.DurationVar(&o.Watch, "watch", 0, "record the cluster's changes as steps for `DURATION`, or until Ctrl-C")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
	output := addOutputFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(o.From) == 0 { // Otherwise they are more files, as a shell makes of --from *.yaml.
			return namedArgs()(cmd, args)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.From, o.Stdin, o.Progress = slices.Concat(o.From, args), cmd.InOrStdin(), cmd.ErrOrStderr()
		if err := checkImport(o, flags.Changed("watch"), g.flags); err != nil {
			return err
		}
		report, err := importer.Run(cmd.Context(), o)
		if err != nil {
			return err
		}
		return output.print(cmd, report, report.Print)
	}
	return cmd
}

func checkImport(o importer.Options, watches bool, global target.Flags) error {
	switch {
	case (o.Kubeconfig == "") == (len(o.From) == 0):
		return usageErrorf("name a cluster with --kubeconfig, or a dump with --from, but not both")
	case o.Dir == "":
		return usageErrorf("missing --dir, the directory for the files")
	case o.Kubeconfig == "" && (watches || o.Context != ""):
		return usageErrorf("--watch and --context need a running cluster; use --kubeconfig in place of --from")
	case watches && o.Watch < time.Second:
		return usageErrorf("--watch is too short; give 1s or more, such as 30m")
	case global != target.Flags{}:
		return usageErrorf("import reads no config and keeps no state; leave out --config and --state-dir")
	}
	return nil
}
