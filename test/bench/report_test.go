//go:build e2e

package bench

import (
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"

	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

func spreadOf(samples []sample, value func(sample) float64) testbed.Spread {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = value(s)
	}
	return testbed.SpreadOf(values)
}

// row holds seconds.
type row struct {
	benchCase
	Ready   testbed.Spread `json:"ready"`
	Serving testbed.Spread `json:"serving"`
	// These compare with the median of a baseline's Serving, and are absent where there is none.
	TimesScript      *float64 `json:"timesFasterThanScript,omitempty"`
	WorstTimesScript *float64 `json:"worstRunTimesFasterThanScript,omitempty"`
	OverFloor        *float64 `json:"overFloor,omitempty"`
}

type report struct {
	Multipass   string    `json:"multipass"`
	Cores       int       `json:"cores"`
	Repetitions int       `json:"repetitions"`
	Rows        []row     `json:"rows"`
	Idle        *idleCost `json:"idle,omitempty"`
}

func summarize(cases []benchCase, samples map[benchCase][]sample) report {
	serving := func(c benchCase) testbed.Spread {
		return spreadOf(samples[c], func(s sample) float64 { return s.serving.Seconds() })
	}
	r := report{Multipass: "the rig's stand-in", Cores: runtime.NumCPU(), Repetitions: *repetitions}
	if rig.Real() {
		r.Multipass = "real Multipass with emulated guests"
	}
	for _, c := range cases {
		result := row{benchCase: c, Ready: spreadOf(samples[c], func(s sample) float64 { return s.ready.Seconds() }), Serving: serving(c)}
		if baseline := (benchCase{launch, script, c.Nodes}); c.Driver != script && samples[baseline] != nil {
			result.TimesScript, result.WorstTimesScript = new(serving(baseline).Median/result.Serving.Median), new(serving(baseline).Median/result.Serving.Max)
		}
		if baseline := (benchCase{c.Path, floor, c.Nodes}); c.Driver == provided && samples[baseline] != nil {
			result.OverFloor = new(result.Serving.Median - serving(baseline).Median)
		}
		r.Rows = append(r.Rows, result)
	}
	return r
}

func (r report) print(w io.Writer) {
	fmt.Fprintf(w, "\nSeconds from the request, as median (least-most) of %d, on %s and %d cores\n", r.Repetitions, r.Multipass, r.Cores)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODES\tPATH\tBY\tREADY\tSERVING\tFASTER THAN THE SCRIPT\tIN THE WORST RUN\tOVER THE FLOOR")
	for _, row := range r.Rows {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", row.Nodes, row.Path, row.Driver, row.Ready, row.Serving,
			optional("%.1fx", row.TimesScript), optional("%.1fx", row.WorstTimesScript), optional("%+.2f", row.OverFloor))
	}
	table.Flush()
	if idle := r.Idle; idle != nil {
		fmt.Fprintf(w, "\nserve, idle with %d nodes for %.0f s: %.1f MiB resident (%.1f of it the program's file), %.2f%% of a core, %d Multipass commands\n\n",
			idle.Nodes, idle.Seconds, idle.RSSMiB, idle.MappedMiB, idle.CPUPercent, idle.Commands)
	}
}

func optional(format string, value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, *value)
}
