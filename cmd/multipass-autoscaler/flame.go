package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/tools/flame"
)

const hotspotsShown = 5

// flameCommand is both flame and kubectl-pyflame, which differ in their defaults.
type flameCommand struct {
	cluster           flameCluster
	options           flame.Options
	seconds, interval seconds
	idle              bool
	// defaultStem is empty for a file name that is new each time.
	defaultStem  string
	file, format string
	report       reportFormat
}

func newFlameCommand(g *globals) *cobra.Command {
	f := &flameCommand{cluster: flameCluster{globals: g, preferOwn: true}, seconds: 10}
	return f.bind(&cobra.Command{
		Use:   "flame -p POD",
		Short: "Draw a flame graph of a Python process in a running pod",
		Example: `  multipass-autoscaler flame -n shop -p api-5d8f7 -s 30
  multipass-autoscaler flame -p worker -m celery --file worker.json`,
	})
}

func (f *flameCommand) bind(cmd *cobra.Command) *cobra.Command {
	f.interval, f.report = 0.01, reportFormat{outputText}
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.StringVarP(&o.Pod, "pod", "p", "", "the `POD` to profile")
	flags.StringVarP(&o.Container, "container", "c", "", "look in this `CONTAINER` only")
	flags.StringVarP(&o.Choice.Match, "match", "m", "", "`TEXT` or regular expression in the process's command line")
	flags.IntVar(&o.Choice.PID, "pid", 0, "the process's `PID` inside its container")
	flags.VarP(&f.seconds, "seconds", "s", "how many `SECONDS` to sample")
	flags.VarP(&f.interval, "interval", "r", "`SECONDS` between samples")
	flags.BoolVar(&f.idle, "idle", false, "also count threads that wait, or run native code without the GIL")
	flags.StringVar(&f.file, "file", "", "write to `FILE`, or - for stdout (default "+cmp.Or(f.defaultStem, "POD-TIME")+".svg)")
	flags.StringVar(&f.format, "format", "", "write `FORMAT` svg, speedscope or folded (default: by the file's extension)")
	flags.VarP(&f.report, "report", "o", "print the summary as text or json")
	flags.Func("output", "a `FORMAT` as for -o; any other value is taken for --file", f.setOutput)
	flags.StringVar(&o.PySpy, "py-spy", "", "a Linux py-spy executable or wheel `FILE`, in place of the pinned release")
	flags.StringVarP(&o.Image, "image", "i", "", "use a debug pod with this `IMAGE` (default: no pod on our VMs, elsewhere "+flame.DefaultImage+")")
	flags.StringVar(&o.DebugNamespace, "debug-namespace", "", "`NAMESPACE` of the debug pod (default: the pod's)")
	f.cluster.bind(flags)
	cmd.Args = namedArgs()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd) }
	return cmd
}

// setOutput reads --output as every other command does, but still takes the file that it once named here.
func (f *flameCommand) setOutput(value string) error {
	if f.report.Set(value) != nil {
		f.file = value
	}
	return nil
}

func (f *flameCommand) run(cmd *cobra.Command) error {
	o := f.options
	if o.Pod == "" {
		return usageErrorf("missing -p POD")
	}
	var err error
	if o.Sampling, err = flame.NewSampling(float64(f.seconds), float64(f.interval), f.idle); err != nil {
		return usageError{err}
	}
	stem := cmp.Or(f.defaultStem, path.Base(o.Pod)+time.Now().Format("-20060102-150405"))
	output, err := flame.NewOutput(f.file, f.format, stem, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	o.Progress, o.Animate = cmd.ErrOrStderr(), terminal.Is(cmd.ErrOrStderr())
	if o.Animate && terminal.Is(cmd.InOrStdin()) {
		o.Choice.Questions, o.Choice.Answers = cmd.ErrOrStderr(), cmd.InOrStdin()
	}
	hangUp, err := f.cluster.connect(cmd.Context(), &o)
	if err != nil {
		return err
	}
	defer hangUp()

	outliveClosedPipes()
	profile, err := flame.Capture(cmd.Context(), o)
	if err != nil {
		return err
	}
	if err := output.Write(profile); err != nil || output.File == flame.Stdout {
		return err
	}
	return f.summarize(cmd, profile, output.File)
}

func (f *flameCommand) summarize(cmd *cobra.Command, profile *flame.Profile, file string) error {
	samples, hottest := profile.Samples(), profile.Hottest(hotspotsShown)
	summary := map[string]any{
		"file": file, "pod": profile.Pod, "container": profile.Process.Container, "pid": profile.Process.PID,
		"samples": samples, "hottest": hottest,
	}
	return f.report.print(cmd, summary, func(w io.Writer) error {
		for _, spot := range hottest {
			fmt.Fprintf(w, "%5.1f%%  %s\n", 100*float64(spot.Samples)/float64(samples), spot.Function)
		}
		_, err := fmt.Fprintf(w, "Wrote %d samples to %s\n", samples, file)
		return err
	})
}
