package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/internal/tools/scenario/report"
)

// scenarioRun holds the flags of `scenario run`.
type scenarioRun struct {
	scenarioFlags
	sandbox, standIn bool
	junit            string
	settings         []config.Override
}

func newScenarioRunCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE|DIR...",
		Short: "Run scenarios, and remove what they created",
		Long: `Run scenarios against this config's cluster, one after another, and remove what they created.
It takes the files of nodus as they are. Your current kubectl context is never used.`,
		Example: `  multipass-autoscaler scenario run scale-up.yaml --sandbox --report report.html
  multipass-autoscaler scenario run tests --sandbox --speed 10 --set nodeGroups.small.max=20 --artifacts out
  multipass-autoscaler scenario run scenario.yml --nodes nodes.yml --pods pods.yml --kubeconfig admin.conf`,
		Args: func(cmd *cobra.Command, args []string) error { return namedArgs("FILE")(cmd, args[:min(len(args), 1)]) },
	}
	run := &scenarioRun{}
	run.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&g.flags.Kubeconfig, "kubeconfig", "", "run against the cluster of this `FILE`")
	flags.BoolVar(&run.sandbox, "sandbox", false, "run each scenario against a throwaway sandbox")
	flags.BoolVar(&run.standIn, "stand-in", false, "if no autoscaler runs, have the autoscaler steps send its calls")
	flags.StringVar(&run.junit, "junit", "", "write the result to `FILE` as JUnit XML")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case run.sandbox && g.flags.Kubeconfig != "":
			return usageErrorf("pass --sandbox or --kubeconfig, not both")
		case !run.sandbox && (len(run.set) > 0 || run.speed != 1):
			return usageErrorf("--set and --speed change how a sandbox starts, so they need --sandbox")
		}
		if run.settings, err = run.check(); err != nil {
			return err
		}
		if err := prepareOutput("--junit", run.junit); err != nil {
			return err
		}
		return run.all(cmd, g, args)
	}
	return cmd
}

func (run *scenarioRun) all(cmd *cobra.Command, g *globals, paths []string) error {
	progress := terminal.Plain(cmd.ErrOrStderr())
	files, err := scenario.Find(paths, progress)
	if err != nil {
		return errors.Join(err, save(progress, run.junit, report.Suite{report.Unstarted(paths[0], err)}.WriteJUnit))
	}
	if len(files) > 1 && run.report != "" {
		return usageErrorf("--report is for one scenario, and there are %d; --artifacts gives each its page", len(files))
	}
	var suite report.Suite
	var failures []error
	for i, file := range files {
		if cmd.Context().Err() != nil {
			break
		}
		if len(files) > 1 {
			fmt.Fprintf(progress, "Running %s (%d of %d)\n", file, i+1, len(files))
		}
		result, err := run.one(cmd, g, file, runName(files, i))
		suite, failures = append(suite, result), append(failures, err)
	}
	// A CI job would otherwise find no report, or that of an earlier run.
	failures = append(failures, cmd.Context().Err(), save(progress, run.junit, suite.WriteJUnit))
	if len(suite) > 0 {
		failures = append(failures, save(progress, run.report, suite[0].WriteHTML))
	}
	if !slices.Equal(files, paths[:1]) {
		failures = append(failures, run.output.print(cmd, suite, suite.WriteText))
	} else if len(suite) > 0 && suite[0].SetupFailure == "" {
		failures = append(failures, run.output.print(cmd, suite[0], suite[0].WriteText))
	}
	return errors.Join(failures...)
}

// runName is that of the file, with a number if another file has it too.
func runName(files []string, index int) string {
	stem := func(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }
	for i, other := range files {
		if i != index && strings.EqualFold(stem(other), stem(files[index])) {
			return fmt.Sprintf("%s-%d", stem(files[index]), index+1)
		}
	}
	return stem(files[index])
}

// one always returns a result.
func (run *scenarioRun) one(cmd *cobra.Command, g *globals, file, name string) (result *report.Result, err error) {
	dir, err := run.artifactsOf(name)
	if err != nil {
		return report.Unstarted(file, err), err
	}
	if result, err = run.play(cmd, g, file, dir); result == nil {
		result = report.Unstarted(file, err)
	}
	return result, errors.Join(err, saveArtifacts(dir, result))
}

// play returns no result if no step could be tried.
func (run *scenarioRun) play(cmd *cobra.Command, g *globals, file, artifacts string) (result *report.Result, err error) {
	script, err := run.load(file)
	if err != nil {
		return nil, err
	}
	g = g.forScenario(script)
	options := scenario.Options{
		Namespace: run.namespace, Progress: cmd.ErrOrStderr(), Timeline: run.report != "" || artifacts != "", StandIn: run.standIn, Artifacts: artifacts,
	}
	if run.sandbox {
		box, err := g.scenarioSandbox(cmd, run.settings)
		if err != nil {
			return nil, err
		}
		cmd.PrintErrln("Starting a sandbox")
		return script.RunInSandbox(cmd.Context(), box, options)
	}
	if options.JournalDir, err = scenario.JournalDir(); err != nil {
		return nil, err
	}
	err = g.withScenarioCluster(cmd, func(cluster *scenario.Target) (err error) {
		result, err = script.Run(cmd.Context(), cluster, options)
		return err
	})
	return result, err
}
