package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/terminal"
)

//go:embed *.html
var templates embed.FS

func render(w io.Writer, name string, page any) error {
	layouts := template.New("").Funcs(template.FuncMap{"join": strings.Join, "span": span, "short": terminal.Duration})
	return template.Must(layouts.ParseFS(templates, "*.html")).ExecuteTemplate(w, name, page)
}

// axis is the time of a page. Positions are percentages of a plot's width or height.
type axis struct{ length float64 }

// Percent places a time on the axis. Anything outside the run lies at its edge.
func (a axis) Percent(seconds float64) float64 {
	if a.length <= 0 {
		return 0
	}
	return math.Round(10000*min(max(seconds/a.length, 0), 1)) / 100
}

// Ticks returns the round times that the axis shows.
func (a axis) Ticks() []time.Duration {
	const most = 10
	length := time.Duration(a.length * float64(time.Second))
	step := length.Truncate(time.Hour*most)/most + time.Hour
	for _, seconds := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800} {
		if a.length <= seconds*most {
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

// outline draws a series in a box of 100 by 100, up to a time.
func (a axis) outline(series Series, peak int, until float64) string {
	var path strings.Builder
	for i, sample := range series {
		// Changes that are too close to be told apart are drawn as one.
		if at := a.Percent(sample.At); i+1 == len(series) || at != a.Percent(series[i+1].At) {
			fmt.Fprintf(&path, "H%gV%.4g", at, 100-100*float64(sample.Count)/float64(max(peak, 1)))
		}
	}
	return fmt.Sprintf("M0 100%sH%g", &path, a.Percent(until))
}
