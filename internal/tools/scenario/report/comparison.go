package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Comparison is one scenario under several settings. The first variant is the one that the others are held against.
type Comparison struct {
	Name     string     `json:"name"`
	File     string     `json:"file"`
	Variants []*Variant `json:"variants"`
	// Findings has a sentence for each of the other variants, and Notes says what to bear in mind.
	Findings []string `json:"findings"`
	Notes    []string `json:"notes"`
}

// Variant is one choice of settings, and its runs.
type Variant struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings"`
	// Measures sums up the runs that passed, by the keys of Measures. It is empty if none did.
	Measures map[string]Spread `json:"measures"`
	Runs     []*Result         `json:"runs"`
}

// measured leaves out the runs that failed, as those ended early.
func (v *Variant) measured() []*Result {
	return slices.DeleteFunc(slices.Clone(v.Runs), func(run *Result) bool { return !run.Passed || run.Measures == nil })
}

// Conclude fills in the measures, the findings and the notes from the runs.
func (c *Comparison) Conclude() {
	c.Findings, c.Notes = []string{}, []string{}
	for _, v := range c.Variants {
		v.Measures = map[string]Spread{}
		for _, row := range measures() {
			var values []float64
			for _, run := range v.measured() {
				values = append(values, row.of(run.Measures))
			}
			if len(values) > 0 {
				spread := spreadOf(values)
				spread.Differs = v != c.Variants[0] && spread.differsFrom(c.Variants[0].Measures[row.Key])
				v.Measures[row.Key] = spread
			}
		}
	}
	for _, v := range c.Variants[1:] {
		c.Findings = append(c.Findings, c.finding(v))
	}
	c.addNotes()
}

func (c *Comparison) finding(v *Variant) string {
	first := c.Variants[0]
	if min(len(v.measured()), len(first.measured())) < 2 {
		return fmt.Sprintf("%s cannot be told from %s, as that takes two runs of each that pass.", v.Name, first.Name)
	}
	var changes []string
	for _, row := range measures() {
		// Cost says the same as node-hours, only better.
		repeats := row.Key == "nodeHours" && v.Measures["cost"].Differs
		if own, base := v.Measures[row.Key], first.Measures[row.Key]; own.Differs && row.change != nil && !repeats {
			changes = append(changes, row.change(base.Mean, own.Mean-base.Mean))
		}
	}
	if len(changes) == 0 {
		return fmt.Sprintf("Against %s, %s shows no difference that stands out from the noise.", first.Name, v.Name)
	}
	if last := len(changes) - 1; last > 0 {
		changes = []string{strings.Join(changes[:last], ", "), changes[last]}
	}
	return fmt.Sprintf("Against %s, %s gives %s.", first.Name, v.Name, strings.Join(changes, " and "))
}

func (c *Comparison) addNotes() {
	var paces []*Pace
	var lengths []float64
	for _, v := range c.Variants {
		for i, run := range v.Runs {
			if !run.Passed {
				c.Notes = append(c.Notes, fmt.Sprintf("Run %d of %s failed, and is left out: %s", i+1, v.Name, run.failure()))
			} else {
				lengths = append(lengths, run.Seconds)
			}
			if run.Pace != nil {
				paces = append(paces, run.Pace)
			}
		}
	}
	if len(lengths) > 0 && slices.Max(lengths) > (1+leastDifference)*slices.Min(lengths) {
		c.Notes = append(c.Notes, fmt.Sprintf("The runs took from %s to %s, and node-hours and cost grow with that; end the scenario with `wait until`.",
			span(slices.Min(lengths)), span(slices.Max(lengths))))
	}
	if len(paces) > 0 {
		c.Notes = append(c.Notes, worstOf(paces).String())
	}
	if c.estimated() {
		c.Notes = append(c.Notes, "The cost is estimated from CPUs and memory, where a group has no pricePerHour.")
	}
}

func (c *Comparison) estimated() bool {
	return slices.ContainsFunc(c.Variants, func(v *Variant) bool {
		return slices.ContainsFunc(v.measured(), func(run *Result) bool { return run.Measures.CostEstimated })
	})
}

// Row is a measure of every variant.
type Row struct {
	Title string
	Cells []SpreadCell
}

// SpreadCell has no Range if all runs gave the same.
type SpreadCell struct {
	Mean, Range string
	Differs     bool
}

// Rows returns the table.
func (c *Comparison) Rows() []Row {
	passed, release := Row{Title: "Runs that passed"}, Row{Title: "Autoscaler"}
	for _, v := range c.Variants {
		passed.Cells = append(passed.Cells, SpreadCell{Mean: fmt.Sprintf("%d of %d", len(v.measured()), len(v.Runs))})
		release.Cells = append(release.Cells, SpreadCell{Mean: cmp.Or(v.Autoscaler().Release, "-")})
	}
	rows := []Row{release, passed}
	for _, m := range measures() {
		row := Row{Title: m.title(c.estimated())}
		for _, v := range c.Variants {
			cell := SpreadCell{Mean: "-"}
			if spread, has := v.Measures[m.Key]; has {
				cell = SpreadCell{m.format(spread.Mean), spread.rangeIn(m.format), spread.Differs}
			}
			row.Cells = append(row.Cells, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

// Autoscaler describes the one that the variant's runs had.
func (v *Variant) Autoscaler() Autoscaler {
	for _, run := range v.Runs {
		if run.Autoscaler != nil {
			return *run.Autoscaler
		}
	}
	return Autoscaler{}
}

// WriteText writes the table, the findings and the notes.
func (c *Comparison) WriteText(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, v := range c.Variants {
		fmt.Fprint(table, "\t", v.Name)
	}
	for _, row := range c.Rows() {
		fmt.Fprint(table, "\n", row.Title)
		for _, cell := range row.Cells {
			fmt.Fprint(table, "\t", cell.Mean)
			if cell.Range != "" {
				fmt.Fprintf(table, " (%s)", cell.Range)
			}
			if cell.Differs {
				fmt.Fprint(table, " *")
			}
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // A Builder does not fail.
	_, err := fmt.Fprintf(w, "%s\nEach figure is the mean of the runs, with their range. * marks a difference from the first column that stands out from the noise.\n\n%s\n",
		&text, strings.Join(slices.Concat(c.Findings, c.Notes), "\n"))
	return err
}
