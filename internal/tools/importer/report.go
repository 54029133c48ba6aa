package importer

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"al.essio.dev/pkg/shellescape"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// Report says what an import has made.
type Report struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`

	Groups            []GroupReport `json:"groups"`
	AutoscalerVersion string        `json:"autoscalerVersion"`
	Workloads         int           `json:"workloads"`
	// Pods leaves out those of DaemonSets.
	Pods          int `json:"pods"`
	DaemonSets    int `json:"daemonSets"`
	Budgets       int `json:"budgets"`
	HPAs          int `json:"hpas"`
	RecordedSteps int `json:"recordedSteps"`

	NotCarriedOver []Note `json:"notCarriedOver"`
	Guesses        []Note `json:"guesses"`
}

// GroupReport is one group of the sandbox.
type GroupReport struct {
	Name    string `json:"name"`
	Nodes   int    `json:"nodes"`
	Min     int    `json:"min"`
	Max     int    `json:"max"`
	FoundBy string `json:"foundBy"`
}

func (p *plan) report(dir string, files files) *Report {
	r := &Report{
		Dir: dir, Files: slices.Sorted(maps.Keys(files)), AutoscalerVersion: p.autoscaler.version, Budgets: len(p.found.Budgets),
		NotCarriedOver: p.lost.list(), Guesses: p.guessed.list(),
	}
	for _, f := range p.families {
		for _, g := range f.groups {
			r.Groups = append(r.Groups, GroupReport{Name: g.name, Nodes: len(g.nodes), Min: g.min, Max: g.max, FoundBy: f.pool.foundBy})
		}
	}
	for _, w := range p.workloads {
		if w.Kind == snapshot.KindDaemonSet {
			r.DaemonSets++
			continue
		}
		r.Workloads++
		r.Pods += int(w.Replicas)
		if w.hpa != nil {
			r.HPAs++
		}
	}
	if p.recording != nil {
		r.RecordedSteps = len(p.recording.steps)
	}
	return r
}

// Print writes the report for a person.
func (r *Report) Print(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "GROUP\tNODES\tMIN\tMAX\tFOUND BY")
	for _, g := range r.Groups {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\n", g.Name, g.Nodes, g.Min, g.Max, g.FoundBy)
	}
	table.Flush()
	fmt.Fprintf(&text, "\nWorkloads: %d, with %d pods. DaemonSets: %d. Budgets: %d. HPAs: %d. Autoscaler: %s.\n",
		r.Workloads, r.Pods, r.DaemonSets, r.Budgets, r.HPAs, cmp.Or(r.AutoscalerVersion, "the sandbox's own release"))
	if r.RecordedSteps > 0 {
		fmt.Fprintf(&text, "Recorded steps: %d.\n", r.RecordedSteps)
	}
	text.WriteString(describeNotes(r.NotCarriedOver, r.Guesses))
	fmt.Fprintf(&text, "\nWrote %d files. To run them:\n  multipass-autoscaler scenario run %s --sandbox --speed 60\n",
		len(r.Files), shellescape.Quote(filepath.Join(r.Dir, scenarioFile)))
	_, err := io.WriteString(w, text.String())
	return err
}

func describeNotes(lost, guessed []Note) string {
	var text strings.Builder
	section := func(title string, notes []Note) {
		if len(notes) > 0 {
			fmt.Fprintf(&text, "\n%s\n", title)
		}
		for _, note := range notes {
			fmt.Fprintf(&text, "- %s\n", note)
		}
	}
	section("Not carried over:", lost)
	section("Guessed:", guessed)
	return text.String()
}
