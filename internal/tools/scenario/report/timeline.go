package report

import (
	"cmp"
)

// Timeline is what happened in the cluster meanwhile.
type Timeline struct {
	Pending, Running, Nodes Series
	Machines                []*Machine
	Marks                   []Mark
}

// The kinds of Mark.
const (
	ScaleUp   = "scale-up"
	ScaleDown = "scale-down"
	Fault     = "fault"
)

// Mark is something that happened at one time.
type Mark struct {
	At         float64
	Kind, Text string
}

// Series is a count, at each of its changes.
type Series []Sample

// Sample is a count from some time on.
type Sample struct {
	At    float64
	Count int
}

// Add keeps a reading only if it is a change.
func (s *Series) Add(at float64, count int) {
	if len(*s) == 0 || (*s)[len(*s)-1].Count != count {
		*s = append(*s, Sample{at, count})
	}
}

func peakOf(series Series) (peak int) {
	for _, sample := range series {
		peak = max(peak, sample.Count)
	}
	return peak
}

// Machine is the life of one VM.
type Machine struct {
	Name   string
	Phases []Phase
	// Gone is zero if it outlived the run.
	Gone  float64
	Group string
	HadVM bool
}

// End returns that of a phase.
func (m *Machine) End(phase int, runEnd float64) float64 {
	if phase+1 < len(m.Phases) {
		return m.Phases[phase+1].Start
	}
	return cmp.Or(m.Gone, runEnd)
}

// Phase lasts until the next one starts. Start is negative if that was before the run.
type Phase struct {
	Name  string
	Start float64
}
