package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"multipass-autoscaler/internal/base/secret"
)

// problems collects what is wrong with a file, so that one run reports all of it.
type problems struct {
	found []problem
	// lines holds the line of each key that the file sets.
	lines map[string]int
	// rejected holds the keys that could not be read. What follows from that is not reported again.
	rejected map[string]bool
	secrets  secret.Set
	// cloudInitValues counts toward a limit.
	cloudInitValues int
}

type problem struct {
	line int
	text string
}

func newProblems() *problems {
	return &problems{lines: map[string]int{}, rejected: map[string]bool{}}
}

// addf reports a problem with a key, at its line or else at that of the nearest key around it.
func (p *problems) addf(key, format string, args ...any) {
	line := 0
	for outer := key; outer != ""; outer = parent(outer) {
		if p.rejected[outer] {
			return
		}
		if line == 0 {
			line = p.lines[outer]
		}
	}
	if key == "" {
		key = "the file"
	}
	p.found = append(p.found, problem{line, key + ": " + fmt.Sprintf(format, args...)})
}

// rejectf reports a key that could not be read.
func (p *problems) rejectf(key, format string, args ...any) {
	p.addf(key, format, args...)
	p.rejected[key] = true
}

func (p *problems) err() error {
	if len(p.found) == 0 {
		return nil
	}
	slices.SortFunc(p.found, func(a, b problem) int { return cmp.Or(a.line-b.line, strings.Compare(a.text, b.text)) })
	p.found = slices.Compact(p.found) // Each zone of a group has the group's problems.
	var lines []string
	for _, problem := range p.found[:min(len(p.found), maxProblemsShown)] {
		if problem.line > 0 {
			problem.text = fmt.Sprintf("line %d: %s", problem.line, problem.text)
		}
		lines = append(lines, p.secrets.Hide(problem.text))
	}
	if hidden := len(p.found) - len(lines); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	if len(lines) == 1 {
		return errors.New(lines[0])
	}
	return fmt.Errorf("%d problems:\n  %s", len(p.found), strings.Join(lines, "\n  "))
}

func child(key, name string) string {
	if quoted := quote(name); name == "" || strings.ContainsAny(name, ".[ ") || quoted != `"`+name+`"` {
		return key + "[" + quoted + "]"
	}
	return strings.TrimPrefix(key+"."+name, ".")
}

func item(key string, index int) string { return key + "[" + strconv.Itoa(index) + "]" }

func parent(key string) string { return key[:max(0, strings.LastIndexAny(key, ".["))] }

// quote shows a user's text on one line, cut to a readable length.
func quote(text string) string {
	const limit = 100
	text = secret.Set{}.Hide(text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return strconv.Quote(text)
}

func oneOf(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
