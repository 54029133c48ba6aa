//go:build e2e

package bench

import (
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"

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
	Ready           testbed.Spread `json:"ready"`
	Pod             testbed.Spread `json:"pod"`
	ReadyToPod      testbed.Spread `json:"readyToPod"`
	CommandsPerNode float64        `json:"commandsPerNode"`
	// These compare medians of Ready, and are absent where there is nothing to compare with.
	TimesSerial *float64 `json:"timesFasterThanSerial,omitempty"`
	OverFloor   *float64 `json:"overFloor,omitempty"`
}

type report struct {
	Cores       int       `json:"cores"`
	Repetitions int       `json:"repetitions"`
	Rows        []row     `json:"rows"`
	Idle        *idleCost `json:"idle,omitempty"`
}

func summarize(cases []benchCase, samples map[benchCase][]sample) report {
	ready := func(c benchCase) testbed.Spread {
		return spreadOf(samples[c], func(s sample) float64 { return s.ready.Seconds() })
	}
	r := report{Cores: runtime.NumCPU(), Repetitions: *repetitions}
	for _, c := range cases {
		result := row{
			benchCase:       c,
			Ready:           ready(c),
			Pod:             spreadOf(samples[c], func(s sample) float64 { return s.pod.Seconds() }),
			ReadyToPod:      spreadOf(samples[c], func(s sample) float64 { return (s.pod - s.ready).Seconds() }),
			CommandsPerNode: spreadOf(samples[c], func(s sample) float64 { return float64(s.commands) }).Median / float64(c.Nodes),
		}
		if baseline := (benchCase{prepared, serial, c.Nodes}); c.Driver != serial && samples[baseline] != nil {
			result.TimesSerial = new(ready(baseline).Median / result.Ready.Median)
		}
		if baseline := (benchCase{c.Path, floor, c.Nodes}); c.Driver == provided && samples[baseline] != nil {
			result.OverFloor = new(result.Ready.Median - ready(baseline).Median)
		}
		r.Rows = append(r.Rows, result)
	}
	return r
}

func (r report) print(w io.Writer) {
	fmt.Fprintf(w, "\nSeconds from the request, as median (least-most) of %d, on %d cores\n", r.Repetitions, r.Cores)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODES\tPATH\tBY\tREADY\tPOD RUNNING\tREADY TO POD\tCOMMANDS A NODE\tFASTER THAN SERIAL\tOVER FLOOR")
	for _, row := range r.Rows {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%.3g\t%s\t%s\n", row.Nodes, row.Path, row.Driver,
			row.Ready, row.Pod, row.ReadyToPod, row.CommandsPerNode, optional("%.1fx", row.TimesSerial), optional("%+.2f", row.OverFloor))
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
