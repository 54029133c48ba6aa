//go:build e2e && linux

package rig_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/test/must"
)

// recording is one command that Multipass 1.16.3 answered.
type recording struct {
	Case  string
	Argv  []string
	Stdin string
	result
}

func TestAnswersAsMultipassDid(t *testing.T) {
	resetAfter(t)
	dir, err := theRig.VisibleDir()
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "hello"), []byte("hi\n"), 0o644))
	lines, err := os.ReadFile("testdata/transcripts.jsonl")
	must.Succeed(t, err)
	// The recorded guest had a key of its own for a slow boot.
	fill := strings.NewReplacer("<HOST_DIR>", dir, "ssh_delay: 20", "bootcmd: [sleep 600]")

	for line := range strings.Lines(fill.Replace(string(lines))) {
		var recorded recording
		must.Succeed(t, json.Unmarshal([]byte(line), &recorded))
		t.Run(recorded.Case, func(t *testing.T) {
			if strings.HasPrefix(recorded.Case, "nodaemon/") {
				defer theRig.StopDaemon()()
			}
			got := run(t, dir, recorded.Stdin, recorded.Argv[1:]...)
			if diff := cmp.Diff(steady(recorded.result), steady(got)); diff != "" {
				t.Errorf("multipass %q (-recorded +rig):\n%s", recorded.Argv[1:], diff)
			}
		})
	}
}

// steady takes out what differs between two runs of the real program.
func steady(r result) result {
	const clearLine = `\x1b\[2K\x1b\[0A\x1b\[0E`
	for _, varying := range []string{
		`(\x08[-\\|/])+`,
		`(\rRetrieving image: \d+%` + clearLine + `)+`,
		clearLine + `(Verifying|Preparing) image[^\x1b]*` + clearLine,
		`\d{4}-\d\d-\d\dT[\d:.]+`,
		`10(\.\d+){3} *`,
		`[0-9a-f]{64}`,
		`(?m)^ +("(total|used)": )?"?[\d.]+"?,?$`,
	} {
		pattern := regexp.MustCompile(varying)
		r.Stdout, r.Stderr = pattern.ReplaceAllString(r.Stdout, ""), pattern.ReplaceAllString(r.Stderr, "")
	}
	return r
}
