package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/internal/tools/scenario/report"
)

func newScenarioCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "scenario", Short: "Run scripted tests of scheduling and autoscaling"}
	cmd.PersistentPreRun = func(*cobra.Command, []string) { outliveClosedPipes() }
	cmd.AddCommand(newScenarioRunCommand(g), newScenarioHoldCommand(g))
	return cmd
}

// scenarioRun holds the flags of `scenario run`.
type scenarioRun struct {
	files         scenario.Files
	namespace     string
	sandbox       bool
	junit, report string
	output        *outputFormat
}

func newScenarioRunCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a scenario, and remove what it created",
		Long: `Run a scenario against this config's cluster, and remove what it created.

It takes the files of nodus as they are. Your current kubectl context is never used.`,
		Example: `  multipass-autoscaler scenario run scale-up.yaml --sandbox --report report.html
  multipass-autoscaler scenario run scenario.yml --nodes nodes.yml --pods pods.yml --kubeconfig admin.conf`,
		Args: namedArgs("FILE"),
	}
	run := &scenarioRun{output: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&run.files.Nodes, "nodes", "", "`FILE` of classes of fake nodes")
	flags.StringVar(&run.files.Pods, "pods", "", "`FILE` of classes of pods")
	flags.StringVarP(&run.namespace, "namespace", "n", "default", "create pods and objects in `NS`, which is made if need be")
	flags.StringVar(&g.flags.Kubeconfig, "kubeconfig", "", "run against the cluster of this `FILE`")
	flags.BoolVar(&run.sandbox, "sandbox", false, "run against a throwaway sandbox, with $CLUSTER_AUTOSCALER if set")
	flags.StringVar(&run.junit, "junit", "", "write the result to `FILE` as JUnit XML")
	flags.StringVar(&run.report, "report", "", "write the result and a timeline to `FILE` as an HTML page")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if run.sandbox && g.flags.Kubeconfig != "" {
			return usageErrorf("pass --sandbox or --kubeconfig, not both")
		}
		run.files.Scenario = args[0]
		return run.execute(cmd, g)
	}
	return cmd
}

func (run *scenarioRun) execute(cmd *cobra.Command, g *globals) error {
	script, err := scenario.Load(run.files)
	if err != nil {
		return err
	}
	if err := cmp.Or(prepareOutput("--junit", run.junit), prepareOutput("--report", run.report)); err != nil {
		return err
	}
	withTarget := g.withScenarioCluster
	if run.sandbox {
		withTarget = g.withScenarioSandbox
	}
	return withTarget(cmd, func(cluster *scenario.Target) error {
		result, err := script.Run(cmd.Context(), cluster, scenario.Options{Namespace: run.namespace, Progress: cmd.ErrOrStderr(), Timeline: run.report != ""})
		if result == nil {
			return err
		}
		return errors.Join(err, run.write(cmd, result))
	})
}

// prepareOutput keeps a long run from ending in the news that its result has nowhere to go, and a
// flag that took the wrong file from overwriting a scenario or a manifest.
func prepareOutput(flag, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return usageErrorf("%s takes a file, and %s is a directory", flag, path)
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		return usageErrorf("%s takes the file to write, which is not YAML as %s is", flag, path)
	}
	return os.MkdirAll(filepath.Dir(path), 0o755)
}

func (run *scenarioRun) write(cmd *cobra.Command, result *report.Result) error {
	save := func(path string, write func(io.Writer) error) error {
		if path == "" {
			return nil
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		cmd.PrintErrln("Writing", path)
		return errors.Join(write(file), file.Close())
	}
	return errors.Join(save(run.junit, result.WriteJUnit), save(run.report, result.WriteHTML), run.output.print(cmd, result, result.WriteText))
}

func (g *globals) withScenarioSandbox(cmd *cobra.Command, use func(*scenario.Target) error) error {
	found, err := g.find(cmd, target.Simulate)
	if err != nil {
		return err
	}
	cmd.PrintErrln("Starting a sandbox")
	return scenario.WithSandbox(cmd.Context(), *found.Config, os.Getenv(sandbox.AutoscalerVariable), use)
}

func (g *globals) withScenarioCluster(cmd *cobra.Command, use func(*scenario.Target) error) error {
	found, err := g.find(cmd, target.Use)
	if err != nil {
		return err
	}
	access, err := found.Access()
	if err != nil {
		return err
	}
	if found.Dir != "" {
		announce(cmd, found.Config.Cluster, found.Dir)
	}
	cmd.PrintErrln("Using the cluster at", access.Host)
	return scenario.WithCluster(cmd.Context(), access, found.Dir, use)
}
