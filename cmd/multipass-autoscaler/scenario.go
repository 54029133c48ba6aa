package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/internal/tools/scenario/report"
)

func newScenarioCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "scenario", Short: "Run scripted tests of scheduling and autoscaling"}
	cmd.PersistentPreRun = func(*cobra.Command, []string) { outliveClosedPipes() }
	cmd.AddCommand(newScenarioRunCommand(g), newScenarioHoldCommand(g), newScenarioCleanCommand(g))
	return cmd
}

// scenarioRun holds the flags of `scenario run`.
type scenarioRun struct {
	files            scenario.Files
	namespace        string
	sandbox, standIn bool
	junit, report    string
	output           *outputFormat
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
	flags.BoolVar(&run.standIn, "stand-in", false, "if no autoscaler runs, have the autoscaler steps send its calls")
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
	if err := cmp.Or(prepareOutput("--junit", run.junit), prepareOutput("--report", run.report)); err != nil {
		return err
	}
	started := time.Now()
	result, err := run.play(cmd, g)
	if result == nil {
		// A CI job would otherwise find no report, or that of an earlier run.
		file := run.files.Scenario
		return errors.Join(err, run.save(cmd, &report.Result{Name: filepath.Base(file), File: file, Started: started, SetupFailure: err.Error()}))
	}
	return errors.Join(err, run.save(cmd, result), run.output.print(cmd, result, result.WriteText))
}

// play returns no result if no step could be tried.
func (run *scenarioRun) play(cmd *cobra.Command, g *globals) (result *report.Result, err error) {
	script, err := scenario.Load(run.files)
	if err != nil {
		return nil, err
	}
	options := scenario.Options{Namespace: run.namespace, Progress: cmd.ErrOrStderr(), Timeline: run.report != "", StandIn: run.standIn}
	use := func(ctx context.Context, cluster *scenario.Target) (err error) {
		result, err = script.Run(ctx, cluster, options)
		return err
	}
	if run.sandbox {
		err = g.withScenarioSandbox(cmd, use)
	} else if options.JournalDir, err = scenario.JournalDir(); err == nil {
		err = g.withScenarioCluster(cmd, func(cluster *scenario.Target) error { return use(cmd.Context(), cluster) })
	}
	return result, err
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

func (run *scenarioRun) save(cmd *cobra.Command, result *report.Result) error {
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
	return errors.Join(save(run.junit, result.WriteJUnit), save(run.report, result.WriteHTML))
}

func (g *globals) withScenarioSandbox(cmd *cobra.Command, use func(context.Context, *scenario.Target) error) error {
	found, err := g.find(cmd, target.Simulate)
	if err != nil {
		return err
	}
	cmd.PrintErrln("Starting a sandbox")
	options := sandbox.Options{Config: found.Config, Autoscaler: os.Getenv(sandbox.AutoscalerVariable)}
	if g.flags.StateDir != "" {
		options.StateDir = found.Dir
	}
	return scenario.WithSandbox(cmd.Context(), options, use)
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
