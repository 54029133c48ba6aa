package config

import (
	"fmt"
	"os"
	"strings"
)

// DefaultFile is read from the working directory when no file is named.
const DefaultFile = "multipass-autoscaler.yaml"

// FileHere returns the configuration file of the working directory, or "" if there is none.
func FileHere() (string, error) {
	var found []string
	// Notepad adds .txt.
	for _, name := range []string{DefaultFile, "multipass-autoscaler.yml", DefaultFile + ".txt", "multipass-autoscaler.yml.txt"} {
		if _, err := os.Lstat(name); err == nil {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("both %s are here; remove one, or choose with --config", strings.Join(found, " and "))
	}
	return strings.Join(found, ""), nil
}
