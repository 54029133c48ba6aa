// Package report holds the result of a scenario, and writes it as text, JUnit XML and HTML.
package report

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Outcome is how a step ended.
type Outcome string

// The outcomes of a step. Those after a failure are skipped.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Result is one run of a scenario. Times are in seconds from Started.
type Result struct {
	Name    string    `json:"name"`
	File    string    `json:"file"`
	Passed  bool      `json:"passed"`
	Started time.Time `json:"started"`
	// Seconds covers the steps, without the set-up and the clean-up.
	Seconds float64 `json:"seconds"`
	// Real and Simulated name the parts that took part.
	Real      []string `json:"real"`
	Simulated []string `json:"simulated,omitempty"`
	// Warning says what the run could not show.
	Warning string `json:"warning,omitempty"`
	Steps   []Step `json:"steps"`
	// SetupFailure says why no step could be tried.
	SetupFailure   string   `json:"setupFailure,omitempty"`
	CleanupFailure string   `json:"cleanupFailure,omitempty"`
	Timeline       Timeline `json:"-"`
}

// Step is one step of a run.
type Step struct {
	Line    int     `json:"line"`
	Text    string  `json:"text"`
	Outcome Outcome `json:"outcome"`
	Start   float64 `json:"start"`
	Seconds float64 `json:"seconds"`
	Note    string  `json:"note,omitempty"`
	Failure string  `json:"failure,omitempty"`
}

// Timeline is what happened in the cluster meanwhile.
type Timeline struct {
	Pending, Running, Nodes Series
	Machines                []*Machine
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

// Machine is the life of one VM.
type Machine struct {
	Name   string
	Phases []Phase
	// Gone is zero if it outlived the run.
	Gone float64
}

// Phase lasts until the next one starts. Start is negative if that was before the run.
type Phase struct {
	Name  string
	Start float64
}

// Verdict is the outcome of the whole run.
func (r *Result) Verdict() Outcome {
	if r.Passed {
		return Passed
	}
	return Failed
}

// Count returns the number of steps with an outcome.
func (r *Result) Count(outcome Outcome) int {
	count := 0
	for _, step := range r.Steps {
		if step.Outcome == outcome {
			count++
		}
	}
	return count
}

// WriteText writes the verdict, and what was real.
func (r *Result) WriteText(w io.Writer) error {
	text := fmt.Sprintf("%s: %s (%d of %d steps in %.1fs)\nReal: %s.\n",
		strings.ToUpper(string(r.Verdict())), r.Name, r.Count(Passed), len(r.Steps), r.Seconds, strings.Join(r.Real, ", "))
	if len(r.Simulated) > 0 {
		text += "Simulated: " + strings.Join(r.Simulated, ", ") + ".\n"
	}
	if r.Warning != "" {
		text += r.Warning + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
