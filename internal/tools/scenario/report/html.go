package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"
)

//go:embed report.html
var pageTemplate string

// page is a result laid out for drawing. Positions are percentages of a plot's width or height.
type page struct {
	*Result
	Ticks  []tick
	Charts []chart
	Bars   []bar
}

type tick struct {
	At    float64
	Label string
}

type chart struct {
	Title, Class string
	Peak         int
	// Path outlines the series in a box of 100 by 100.
	Path string
}

type bar struct {
	Name     string
	Segments []segment
}

type segment struct {
	Phase                string
	Left, Width, Seconds float64
}

// WriteHTML writes one page that needs no other file, and no script.
func (r *Result) WriteHTML(w io.Writer) error {
	functions := template.FuncMap{"join": strings.Join}
	layout, err := template.New("report").Funcs(functions).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{Result: r, Ticks: r.ticks(), Charts: []chart{
		r.chart("Pending pods", "pending", r.Timeline.Pending),
		r.chart("Running pods", "running", r.Timeline.Running),
		r.chart("Ready nodes", "nodes", r.Timeline.Nodes),
	}}
	for _, machine := range r.Timeline.Machines {
		p.Bars = append(p.Bars, r.bar(machine))
	}
	return layout.Execute(w, p)
}

// percent places a time on the axis. Anything outside the run lies at its edge.
func (r *Result) percent(seconds float64) float64 {
	if r.Seconds <= 0 {
		return 0
	}
	return math.Round(10000*min(max(seconds/r.Seconds, 0), 1)) / 100
}

func (r *Result) ticks() []tick {
	const most = 10
	length := time.Duration(r.Seconds * float64(time.Second))
	step := length.Truncate(time.Hour*most)/most + time.Hour
	for _, seconds := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800} {
		if r.Seconds <= seconds*most {
			step = time.Duration(seconds * float64(time.Second))
			break
		}
	}
	var ticks []tick
	for at := time.Duration(0); at <= length; at += step {
		ticks = append(ticks, tick{r.percent(at.Seconds()), at.String()})
	}
	return ticks
}

func (r *Result) chart(title, class string, series Series) chart {
	c := chart{Title: title, Class: class}
	for _, sample := range series {
		c.Peak = max(c.Peak, sample.Count)
	}
	var path strings.Builder
	for _, sample := range series {
		fmt.Fprintf(&path, "H%gV%.4g", r.percent(sample.At), 100-100*float64(sample.Count)/float64(max(c.Peak, 1)))
	}
	c.Path = "M0 100" + path.String() + "H100"
	return c
}

func (r *Result) bar(machine *Machine) bar {
	b := bar{Name: machine.Name}
	for i, phase := range machine.Phases {
		end := cmp.Or(machine.Gone, r.Seconds)
		if i+1 < len(machine.Phases) {
			end = machine.Phases[i+1].Start
		}
		if end > 0 {
			left := r.percent(phase.Start)
			b.Segments = append(b.Segments, segment{phase.Name, left, r.percent(end - max(phase.Start, 0)), max(end-phase.Start, 0)})
		}
	}
	return b
}
