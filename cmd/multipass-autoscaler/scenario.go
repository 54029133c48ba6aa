package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/internal/tools/scenario/variants"
)

func newScenarioCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "scenario", Short: "Run scripted tests of scheduling and autoscaling"}
	cmd.PersistentPreRun = func(*cobra.Command, []string) { outliveClosedPipes() }
	cmd.AddCommand(newScenarioRunCommand(g), newScenarioCompareCommand(g), newScenarioHoldCommand(g), newScenarioCleanCommand(g))
	return cmd
}

// scenarioFlags are those that `scenario run` and `scenario compare` share.
type scenarioFlags struct {
	files             scenario.Files
	namespace         string
	set               []string
	speed             float64
	report, artifacts string
	output            *outputFormat
}

func (f *scenarioFlags) add(cmd *cobra.Command) {
	f.output = addOutputFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.files.Nodes, "nodes", "", "`FILE` of classes of fake nodes")
	flags.StringVar(&f.files.Pods, "pods", "", "`FILE` of classes of pods")
	flags.StringVarP(&f.namespace, "namespace", "n", "default", "create pods and objects in `NS`, which is made if need be")
	flags.StringArrayVar(&f.set, "set", nil, "give a key of the sandbox's config, or a flag of its autoscaler, a value: `KEY=VALUE`")
	flags.Float64Var(&f.speed, "speed", 1, "have the sandbox's time pass `N` times as fast")
	flags.StringVar(&f.report, "report", "", "write the result and a timeline to `FILE` as an HTML page")
	flags.StringVar(&f.artifacts, "artifacts", "", "write each run's reports and logs to a directory under `DIR`")
}

// check returns the settings of --set.
func (f *scenarioFlags) check() ([]config.Override, error) {
	if !(f.speed >= 1 && pace.Speed(f.speed) <= pace.Fastest) {
		return nil, usageErrorf("--speed takes a number from 1 to %g", pace.Fastest)
	}
	settings, err := variants.Set(f.set)
	if err != nil {
		return nil, usageErrorf("%v", err)
	}
	return settings, prepareOutput("--report", f.report)
}

func (f *scenarioFlags) load(file string) (*scenario.Scenario, error) {
	files := f.files
	files.Scenario = file
	script, err := scenario.Load(files)
	if err != nil {
		return nil, err
	}
	return script.At(pace.Speed(f.speed)), nil
}

// artifactsOf makes the directory for one run, if there is to be one.
func (f *scenarioFlags) artifactsOf(run string) (string, error) {
	if f.artifacts == "" {
		return "", nil
	}
	dir := filepath.Join(f.artifacts, run)
	return dir, os.MkdirAll(dir, 0o755)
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

// save does nothing for an empty path.
func save(progress io.Writer, path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	fmt.Fprintln(progress, "Writing", path)
	return errors.Join(write(file), file.Close())
}

// saveArtifacts does nothing for an empty directory.
func saveArtifacts(dir string, result *report.Result) error {
	if dir == "" {
		return nil
	}
	return errors.Join(
		save(io.Discard, filepath.Join(dir, "report.html"), result.WriteHTML),
		save(io.Discard, filepath.Join(dir, "junit.xml"), report.Suite{result}.WriteJUnit),
		save(io.Discard, filepath.Join(dir, "result.json"), func(w io.Writer) error { return writeJSON(w, result, "  ") }),
	)
}

// forScenario takes the config that a scenario names, unless --config names one.
func (g *globals) forScenario(script *scenario.Scenario) *globals {
	own := *g
	own.flags.Config = cmp.Or(g.flags.Config, script.Config)
	return &own
}

func (g *globals) scenarioSandbox(cmd *cobra.Command, settings []config.Override) (sandbox.Options, error) {
	found, err := g.find(cmd, target.Simulate)
	if err != nil {
		return sandbox.Options{}, err
	}
	options := sandbox.Options{Config: found.Config, Autoscaler: os.Getenv(sandbox.AutoscalerVariable), Progress: cmd.ErrOrStderr()}
	if g.flags.StateDir != "" {
		options.StateDir = found.Dir
	}
	return variants.Apply(options, settings)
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
