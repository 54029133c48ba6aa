// Package report holds the result of a scenario, and writes it as text, JUnit XML and HTML.
package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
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

// Result is one run of a scenario. Times are in the scenario's seconds from Started.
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
	// Autoscaler is nil if none ran, Measures if the run used no node group, and Pace unless it was hurried.
	Autoscaler *Autoscaler `json:"autoscaler,omitempty"`
	Measures   *Measures   `json:"measures,omitempty"`
	Pace       *Pace       `json:"pace,omitempty"`
	// Warning says what the run could not show.
	Warning string `json:"warning,omitempty"`
	Steps   []Step `json:"steps"`
	// SetupFailure says why no step could be tried.
	SetupFailure   string   `json:"setupFailure,omitempty"`
	CleanupFailure string   `json:"cleanupFailure,omitempty"`
	Timeline       Timeline `json:"-"`
}

// Unstarted is the result of a scenario of which no step could be tried.
func Unstarted(file string, cause error) *Result {
	return &Result{Name: filepath.Base(file), File: file, Started: time.Now(), SetupFailure: cause.Error()}
}

// Autoscaler is the one that decided. Its fields are empty if it ran where the provider could not see it.
type Autoscaler struct {
	Release string `json:"release"`
	// Flags are as they stand for the scenario's time.
	Flags []string `json:"flags"`
}

func (a *Autoscaler) String() string {
	if len(a.Flags) == 0 {
		return "its release and flags are not known"
	}
	return cmp.Or(a.Release, "an unknown release") + ", with " + strings.Join(a.Flags, " ")
}

// Step is one step of a run.
type Step struct {
	Line int    `json:"line"`
	Text string `json:"text"`
	// Setup marks one that came before the clock started. Its times are real, and count from the first such step.
	Setup   bool    `json:"setup,omitempty"`
	Outcome Outcome `json:"outcome"`
	Start   float64 `json:"start"`
	Seconds float64 `json:"seconds"`
	Note    string  `json:"note,omitempty"`
	Failure string  `json:"failure,omitempty"`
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

// failure is the first line of what went wrong.
func (r *Result) failure() string {
	text := cmp.Or(r.SetupFailure, r.CleanupFailure)
	for _, step := range r.Steps {
		if step.Outcome == Failed {
			text = fmt.Sprintf("%q: %s", step.Text, step.Failure)
		}
	}
	text, _, _ = strings.Cut(text, "\n")
	return text
}

// WriteText writes the verdict, and what was real.
func (r *Result) WriteText(w io.Writer) error {
	text := fmt.Sprintf("%s: %s (%d of %d steps in %.1fs)\nReal: %s.\n",
		strings.ToUpper(string(r.Verdict())), r.Name, r.Count(Passed), len(r.Steps), r.Seconds, strings.Join(r.Real, ", "))
	if len(r.Simulated) > 0 {
		text += "Simulated: " + strings.Join(r.Simulated, ", ") + ".\n"
	}
	if r.Autoscaler != nil {
		text += fmt.Sprintf("Autoscaler: %s.\n", r.Autoscaler)
	}
	if r.Measures != nil {
		text += r.Measures.String() + "\n"
	}
	if r.Pace != nil {
		text += r.Pace.String() + "\n"
	}
	if r.Warning != "" {
		text += r.Warning + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
