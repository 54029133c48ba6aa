package testbed

import (
	"encoding/json"
	"os"
	"testing"

	"multipass-autoscaler/test/must"
)

// SaveFigures writes a benchmark's results as JSON, unless path is empty.
func SaveFigures(t testing.TB, path string, figures any) {
	t.Helper()
	if path == "" {
		return
	}
	text, err := json.MarshalIndent(figures, "", "  ")
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(path, append(text, '\n'), 0o644))
}
