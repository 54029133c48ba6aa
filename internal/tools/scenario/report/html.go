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

// page lays a result out for drawing. Positions are percentages of a plot's width or height.
type page struct{ *Result }

type chart struct {
	Title, Class string
	Peak         int
	// Path outlines the series in a box of 100 by 100.
	Path string
}

type segment struct {
	Phase                string
	Left, Width, Seconds float64
}

// WriteHTML writes one page that needs no other file, and no script.
func (r *Result) WriteHTML(w io.Writer) error {
	layout := template.Must(template.New("report").Funcs(template.FuncMap{"join": strings.Join}).Parse(pageTemplate))
	return layout.Execute(w, page{r})
}

// Percent places a time on the axis. Anything outside the run lies at its edge.
func (p page) Percent(seconds float64) float64 {
	if p.Seconds <= 0 {
		return 0
	}
	return math.Round(10000*min(max(seconds/p.Seconds, 0), 1)) / 100
}

// Ticks returns the round times that the axis shows.
func (p page) Ticks() []time.Duration {
	const most = 10
	length := time.Duration(p.Seconds * float64(time.Second))
	step := length.Truncate(time.Hour*most)/most + time.Hour
	for _, seconds := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800} {
		if p.Seconds <= seconds*most {
			step = time.Duration(seconds * float64(time.Second))
			break
		}
	}
	var ticks []time.Duration
	for at := time.Duration(0); at <= length; at += step {
		ticks = append(ticks, at)
	}
	return ticks
}

// Charts returns one for each series of the timeline.
func (p page) Charts() []chart {
	return []chart{
		p.chart("Pending pods", "pending", p.Timeline.Pending),
		p.chart("Running pods", "running", p.Timeline.Running),
		p.chart("Ready nodes", "nodes", p.Timeline.Nodes),
	}
}

func (p page) chart(title, class string, series Series) chart {
	c := chart{Title: title, Class: class}
	for _, sample := range series {
		c.Peak = max(c.Peak, sample.Count)
	}
	var path strings.Builder
	for _, sample := range series {
		fmt.Fprintf(&path, "H%gV%.4g", p.Percent(sample.At), 100-100*float64(sample.Count)/float64(max(c.Peak, 1)))
	}
	c.Path = "M0 100" + path.String() + "H100"
	return c
}

// Segments returns the phases of a machine that reach into the run.
func (p page) Segments(machine *Machine) []segment {
	var segments []segment
	for i, phase := range machine.Phases {
		end := cmp.Or(machine.Gone, p.Seconds)
		if i+1 < len(machine.Phases) {
			end = machine.Phases[i+1].Start
		}
		if end > 0 {
			left := p.Percent(phase.Start)
			segments = append(segments, segment{phase.Name, left, p.Percent(end - max(phase.Start, 0)), max(end-phase.Start, 0)})
		}
	}
	return segments
}
