// Package testbed drives the real program, for the end-to-end tests and the benchmarks.
// What needs the rig is behind the build tag e2e.
package testbed

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

// Output returns a command's stdout, and puts its stderr in the error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return string(stdout), err
}
