package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/terminal"
)

// Measures sums up the steps of a run. Times are in seconds.
type Measures struct {
	// NodeHours counts each node from its request until it is gone.
	NodeHours float64 `json:"nodeHours"`
	Cost      float64 `json:"cost"`
	// CostEstimated is set if a group that had nodes has no price in the config.
	CostEstimated bool `json:"costEstimated"`
	// The utilization is what pods request of what the groups' Ready nodes offer, from 0 to 1.
	CPUUtilization    float64 `json:"cpuUtilization"`
	MemoryUtilization float64 `json:"memoryUtilization"`
	// PodsThatWaited counts those that the scheduler turned down at first, and the times are theirs.
	PodsThatWaited int     `json:"podsThatWaited"`
	PendingMedian  float64 `json:"pendingMedianSeconds"`
	PendingWorst   float64 `json:"pendingWorstSeconds"`
	// StillPending counts those of them whose time the end of the run has cut short.
	StillPending int `json:"stillPending"`
	Evictions    int `json:"evictions"`
	PeakNodes    int `json:"peakNodes"`
}

// measure is one row of a table.
type measure struct {
	// Key names it in JSON, as in Measures.
	Key, Title string
	of         func(*Measures) float64
	format     func(float64) string
	// change words a difference, which is above zero for more.
	change func(from, by float64) string
}

func measures() []measure {
	share := func(what string) func(from, by float64) string {
		return func(from, by float64) string {
			if from == 0 {
				return decimal(by) + " more " + what
			}
			return fmt.Sprintf("%.0f%% %s %s", 100*math.Abs(by)/from, pick(by, "more", "less"), what)
		}
	}
	number := func(what string) func(_, by float64) string {
		return func(_, by float64) string {
			return fmt.Sprintf("%s %s %s", count(math.Abs(by)), pick(by, "more", "fewer"), what)
		}
	}
	longer := func(what string) func(_, by float64) string {
		return func(_, by float64) string {
			return fmt.Sprintf("a %s that is %s %s", what, span(math.Abs(by)), pick(by, "longer", "shorter"))
		}
	}
	return []measure{
		{"nodeHours", "Node-hours", func(m *Measures) float64 { return m.NodeHours }, decimal, share("node time")},
		{"cost", "Cost", func(m *Measures) float64 { return m.Cost }, decimal, share("cost")},
		{"cpuUtilization", "CPU requested", func(m *Measures) float64 { return m.CPUUtilization }, percent, nil},
		{"memoryUtilization", "Memory requested", func(m *Measures) float64 { return m.MemoryUtilization }, percent, nil},
		{"podsThatWaited", "Pods that waited", func(m *Measures) float64 { return float64(m.PodsThatWaited) }, count, number("pods that wait")},
		{"pendingMedianSeconds", "Pending, median", func(m *Measures) float64 { return m.PendingMedian }, span, longer("median wait")},
		{"pendingWorstSeconds", "Pending, worst", func(m *Measures) float64 { return m.PendingWorst }, span, longer("worst wait")},
		{"stillPending", "Pending at the end", func(m *Measures) float64 { return float64(m.StillPending) }, count, number("pods left Pending")},
		{"evictions", "Evictions", func(m *Measures) float64 { return float64(m.Evictions) }, count, number("evictions")},
		{"peakNodes", "Peak nodes", func(m *Measures) float64 { return float64(m.PeakNodes) }, count, number("nodes at the peak")},
	}
}

func pick(by float64, more, less string) string {
	if by > 0 {
		return more
	}
	return less
}

// decimal gives three significant digits, with no exponent.
func decimal(value float64) string {
	if value == 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(value)))), 64)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func count(value float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") }

func span(seconds float64) string {
	unit := time.Second
	if seconds < 10 {
		unit /= 10
	}
	return terminal.Duration(time.Duration(seconds * float64(time.Second)).Round(unit))
}

// Cell is a measure as it is shown.
type Cell struct{ Title, Value string }

// Cells returns every measure.
func (m *Measures) Cells() (cells []Cell) {
	for _, row := range measures() {
		cells = append(cells, Cell{row.title(m.CostEstimated), row.format(row.of(m))})
	}
	return cells
}

func (m measure) title(estimated bool) string {
	if m.Key == "cost" && estimated {
		return m.Title + ", estimated"
	}
	return m.Title
}

func (m *Measures) String() string {
	text := fmt.Sprintf("Node-hours: %s, with %.0f%% of the CPU and %.0f%% of the memory requested. Peak nodes: %d. Evictions: %d. Pods that waited: %d",
		decimal(m.NodeHours), 100*m.CPUUtilization, 100*m.MemoryUtilization, m.PeakNodes, m.Evictions, m.PodsThatWaited)
	if m.PodsThatWaited > 0 {
		text += fmt.Sprintf(" (median %s, worst %s, %d still Pending)", span(m.PendingMedian), span(m.PendingWorst), m.StillPending)
	}
	return text + "."
}
