package main

import (
	"os"
	"testing"

	"multipass-autoscaler/test/must"
)

func TestScenarioMistakesAreRefusedBeforeTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	must.Succeed(t, os.WriteFile("s.yaml", []byte("steps: [wait 1s]"), 0o600))

	fails(t, "scenario run s.yaml --report s.yaml", "--report takes the file to write")
	fails(t, "scenario run s.yaml --junit .", "is a directory")
	fails(t, "scenario run s.yaml --kubeconfig=", "--kubeconfig is empty")
	fails(t, "scenario run s.yaml -n test --report report.html", "there is no cluster")
}
