package report

import (
	"io"
)

// comparisonPage lays a comparison out for drawing, on the axis of its longest run.
type comparisonPage struct {
	*Comparison
	axis
}

// overlay is one series of every run, on one scale.
type overlay struct {
	Title string
	Peak  int
	Lines []line
}

type line struct {
	Variant int
	// First marks the run whose decisions are shown.
	First bool
	Path  string
}

// WriteHTML writes one page that needs no other file, and no script.
func (c *Comparison) WriteHTML(w io.Writer) error {
	p := comparisonPage{Comparison: c}
	for _, v := range c.Variants {
		for _, run := range v.Runs {
			p.length = max(p.length, run.Seconds)
		}
	}
	return render(w, "comparison.html", p)
}

// Overlays returns the charts.
func (p comparisonPage) Overlays() []overlay {
	return []overlay{
		p.overlay("Ready nodes", func(t Timeline) Series { return t.Nodes }),
		p.overlay("Pending pods", func(t Timeline) Series { return t.Pending }),
		p.overlay("Running pods", func(t Timeline) Series { return t.Running }),
	}
}

func (p comparisonPage) overlay(title string, of func(Timeline) Series) overlay {
	o := overlay{Title: title}
	for _, v := range p.Variants {
		for _, run := range v.Runs {
			o.Peak = max(o.Peak, peakOf(of(run.Timeline)))
		}
	}
	for i, v := range p.Variants {
		for number, run := range v.Runs {
			o.Lines = append(o.Lines, line{i, number == 0, p.outline(of(run.Timeline), o.Peak, run.Seconds)})
		}
	}
	return o
}

// Hue spaces the variants' colors far apart, however many there are.
func (comparisonPage) Hue(variant int) int { return (250 + 165*variant) % 360 }

// Marks returns those of a variant's first run.
func (comparisonPage) Marks(v *Variant) []Mark {
	if len(v.Runs) == 0 {
		return nil
	}
	return v.Runs[0].Timeline.Marks
}

// Sample is a run that says what was real.
func (p comparisonPage) Sample() *Result { return append(p.Variants[0].Runs, &Result{})[0] }
