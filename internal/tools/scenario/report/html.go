package report

import (
	"io"
)

// page lays a result out for drawing.
type page struct {
	*Result
	axis
}

type chart struct {
	Title, Class string
	Peak         int
	Path         string
}

type segment struct {
	Phase                string
	Left, Width, Seconds float64
}

// WriteHTML writes one page that needs no other file, and no script.
func (r *Result) WriteHTML(w io.Writer) error {
	return render(w, "report.html", page{r, axis{r.Seconds}})
}

// Charts returns one for each series of the timeline.
func (p page) Charts() []chart {
	of := func(title, class string, series Series) chart {
		return chart{title, class, peakOf(series), p.outline(series, peakOf(series), p.Seconds)}
	}
	return []chart{of("Pending pods", "pending", p.Timeline.Pending), of("Running pods", "running", p.Timeline.Running), of("Ready nodes", "nodes", p.Timeline.Nodes)}
}

// Segments returns the phases of a machine that reach into the run.
func (p page) Segments(machine *Machine) []segment {
	var segments []segment
	for i, phase := range machine.Phases {
		if end := machine.End(i, p.Seconds); end > 0 {
			segments = append(segments, segment{phase.Name, p.Percent(phase.Start), p.Percent(end - max(phase.Start, 0)), max(end-phase.Start, 0)})
		}
	}
	return segments
}
