package scenario

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/tools/pace"
)

const maxCount = 100_000

// words reads a step from left to right, ignoring case. It keeps the first mistake, and has no
// words left after it, so that a rule reads straight through and need not check each word.
type words struct {
	step            string
	rest            []string
	err             error
	speed, patience pace.Speed
}

// expected records that the next word is not what the grammar needs.
func (w *words) expected(what string) {
	switch {
	case w.err != nil:
	case len(w.rest) == 0:
		w.err = fmt.Errorf("expected %s, but the step ends", what)
	default:
		w.err = fmt.Errorf("expected %s, found %.50q", what, w.rest[0])
	}
	w.rest = nil
}

// require is for words that are well formed, but may make no sense.
func (w *words) require(met bool, expected string) {
	if !met && w.err == nil {
		w.err, w.rest = errors.New("expected "+expected), nil
	}
}

// peek returns a word that is still to come, in lower case, or "".
func (w *words) peek(ahead int) string {
	if ahead >= len(w.rest) {
		return ""
	}
	return strings.ToLower(w.rest[ahead])
}

// accept takes a phrase if it comes next.
func (w *words) accept(phrase ...string) bool {
	for i, word := range phrase {
		if w.peek(i) != strings.ToLower(word) {
			return false
		}
	}
	w.rest = w.rest[len(phrase):]
	return true
}

// oneOf takes one of the choices, and returns it as the choice spells it.
func (w *words) oneOf(choices ...string) string {
	for _, choice := range choices {
		if w.accept(choice) {
			return choice
		}
	}
	last := len(choices) - 1
	if last == 0 {
		w.expected(strconv.Quote(choices[0]))
	} else {
		w.expected(strings.Join(choices[:last], ", ") + " or " + choices[last])
	}
	return ""
}

// isNoun reports whether a word to come is one of the nouns, singular or plural.
func (w *words) isNoun(ahead int, nouns ...string) bool {
	return slices.Contains(nouns, strings.TrimRight(w.peek(ahead), "s"))
}

// noun takes one of the nouns, and returns its singular.
func (w *words) noun(nouns ...string) string {
	if !w.isNoun(0, nouns...) {
		w.expected(strings.Join(nouns, "s or ") + "s")
	}
	return strings.TrimRight(w.name(""), "s")
}

// name takes any word, in lower case.
func (w *words) name(what string) string {
	word := w.peek(0)
	if word == "" {
		w.expected(what)
		return ""
	}
	w.rest = w.rest[1:]
	return word
}

func (w *words) count() int {
	count, err := strconv.ParseUint(w.peek(0), 10, 32)
	if err != nil || count > maxCount {
		w.expected(fmt.Sprintf("a number from 0 to %d", maxCount))
		return 0
	}
	w.rest = w.rest[1:]
	return int(count)
}

func (w *words) duration() time.Duration { return w.speed.Real(w.writtenDuration()) }

func (w *words) within() time.Duration {
	if !w.accept("within") {
		return 0
	}
	return w.patience.Real(w.writtenDuration())
}

func (w *words) writtenDuration() time.Duration {
	duration, err := time.ParseDuration(w.peek(0))
	if err != nil || duration < 0 {
		w.expected("a duration in one word, such as 45s or 1m30s")
		return 0
	}
	w.rest = w.rest[1:]
	return duration
}

// durationAfter takes a keyword and a duration, if the keyword comes next.
func (w *words) durationAfter(keyword string) time.Duration {
	if !w.accept(keyword) {
		return 0
	}
	return w.duration()
}

// text takes the rest of the step as it is written.
func (w *words) text(what string) string {
	if len(w.rest) == 0 {
		w.expected(what)
		return ""
	}
	text, all := w.step, strings.Fields(w.step)
	for _, taken := range all[:len(all)-len(w.rest)] {
		_, text, _ = strings.Cut(text, taken)
	}
	w.rest = nil
	return strings.TrimSpace(text)
}

func (w *words) path() string { return filepath.Clean(w.text("the path of a manifest")) }
