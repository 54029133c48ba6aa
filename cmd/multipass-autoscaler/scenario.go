package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/sandbox"
	"multipass-autoscaler/internal/scenario"
	"multipass-autoscaler/internal/scenario/report"
	"multipass-autoscaler/internal/statedir"
)

func newScenarioCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "scenario", Short: "Run scripted tests of scheduling and autoscaling"}
	cmd.PersistentPreRun = func(*cobra.Command, []string) {
		// A closed pipe, as after `| head`, must not end the program before it has cleaned up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	cmd.AddCommand(newScenarioRunCommand(g), newScenarioHoldCommand(g))
	return cmd
}

// scenarioRun holds the flags of `scenario run`.
type scenarioRun struct {
	files                 scenario.Files
	namespace, kubeconfig string
	sandbox               bool
	junit, report         string
	output                *outputFormat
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
	flags.StringVar(&run.namespace, "namespace", "default", "create pods and objects in `NS`, which is made if need be")
	flags.StringVar(&run.kubeconfig, "kubeconfig", "", "run against the cluster of this `FILE`")
	flags.BoolVar(&run.sandbox, "sandbox", false, "run against a throwaway sandbox, with $CLUSTER_AUTOSCALER if set")
	flags.StringVar(&run.junit, "junit", "", "write the result to `FILE` as JUnit XML")
	flags.StringVar(&run.report, "report", "", "write the result and a timeline to `FILE` as an HTML page")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if run.sandbox && run.kubeconfig != "" {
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
	// A long run must not end in the news that its report has nowhere to go.
	for _, path := range []string{run.junit, run.report} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
	}
	target, err := run.connect(cmd, g)
	if err != nil {
		return err
	}
	defer target.Close()
	result, err := script.Run(cmd.Context(), target, scenario.Options{Namespace: run.namespace, Progress: cmd.ErrOrStderr(), Timeline: run.report != ""})
	if result == nil {
		return err
	}
	return errors.Join(err, run.write(cmd, result))
}

func (run *scenarioRun) connect(cmd *cobra.Command, g *globals) (*scenario.Target, error) {
	if !run.sandbox {
		return connectScenario(cmd, g, run.kubeconfig)
	}
	cfg, _, err := g.loadSandbox()
	if err != nil {
		return nil, err
	}
	cmd.PrintErrln("Starting a sandbox")
	return scenario.Throwaway(cmd.Context(), *cfg, os.Getenv(sandbox.AutoscalerVariable))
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

// connectScenario falls back on the cluster's sandbox, as the other commands do.
func connectScenario(cmd *cobra.Command, g *globals, kubeconfig string) (*scenario.Target, error) {
	cfg, stateDir, err := g.load()
	if err != nil {
		return nil, err
	}
	stateDirs := []string{stateDir}
	if sandboxDir, err := statedir.Sandbox(cfg.Cluster); err == nil && g.stateDirFlag == "" {
		stateDirs = append(stateDirs, sandboxDir)
	}
	target, err := scenario.Connect(cmd.Context(), cfg, stateDirs, kubeconfig)
	if err == nil {
		cmd.PrintErrln("Using the cluster at", target.Access.Host)
	}
	return target, err
}
