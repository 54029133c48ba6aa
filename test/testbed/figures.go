package testbed

import (
	"encoding/json"
	"os"
	"testing"
)

// SaveFigures writes a benchmark's results as JSON, unless path is empty.
func SaveFigures(t testing.TB, path string, figures any) {
	t.Helper()
	if path == "" {
		return
	}
	text, err := json.MarshalIndent(figures, "", "  ")
	Must(t, err)
	Must(t, os.WriteFile(path, append(text, '\n'), 0o644))
}
