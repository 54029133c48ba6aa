package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Suite holds the results of several scenarios.
type Suite []*Result

func (s Suite) passed() (count int) {
	for _, result := range s {
		if result.Passed {
			count++
		}
	}
	return count
}

// MarshalJSON adds the verdict.
func (s Suite) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"passed": len(s) > 0 && s.passed() == len(s), "runs": []*Result(s)})
}

// WriteText writes each result, and how many have passed.
func (s Suite) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, result := range s {
		if len(result.Steps) == 0 {
			fmt.Fprintf(&text, "FAILED: %s did not start: %s\n", result.File, result.failure())
		} else {
			_ = result.WriteText(&text) // A Builder does not fail.
		}
		text.WriteString("\n")
	}
	_, err := fmt.Fprintf(w, "%s%d of %d scenarios passed.\n", &text, s.passed(), len(s))
	return err
}
