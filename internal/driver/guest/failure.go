package guest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/statedir"
)

const (
	logDir     = "guest-logs"
	logPattern = "2???????-??????-*.log"
	maxLogs    = 50
	tailLines  = 4
)

// ScriptError is a script that failed or ran out of time.
type ScriptError struct {
	VM, Script string
	ExitCode   int
	// Cause is set in place of ExitCode if the script had not ended.
	Cause error
	// Tail holds the lines of the log that tell the most.
	Tail string
	// LogPath is empty if the log could not be kept.
	LogPath string
	log     string
}

func (e *ScriptError) Error() string {
	text := fmt.Sprintf("%s in %s failed with status %d", e.Script, e.VM, e.ExitCode)
	if e.Cause != nil {
		text = fmt.Sprintf("%s in %s did not finish: %v", e.Script, e.VM, e.Cause)
	}
	if e.Tail != "" {
		text += ": " + e.Tail
	}
	if e.LogPath != "" {
		text += " (the whole log is " + e.LogPath + ")"
	}
	return text
}

func (e *ScriptError) Unwrap() error { return e.Cause }

// logs keeps the logs of failed scripts, which are about to go with their VMs.
type logs struct {
	dir     string
	secrets secret.Set
}

// explain completes a failure with what its log says.
func (l logs) explain(failure *ScriptError, vm, script string) error {
	log := l.secrets.Hide(failure.log)
	failure.VM, failure.Script, failure.Tail, failure.log = vm, script, tail(log), ""
	path := filepath.Join(l.dir, fmt.Sprintf("%s-%s-%s.log", time.Now().UTC().Format("20060102-150405"), vm, script))
	if err := statedir.WriteFile(path, []byte(log)); err != nil {
		glog.Warningf("cannot keep the log of %s in %s: %v", script, vm, err)
		return failure
	}
	failure.LogPath = path
	// The names sort by age. What cannot be removed now, the next failure will.
	kept, _ := fs.Glob(os.DirFS(l.dir), logPattern)
	for _, name := range kept[:max(0, len(kept)-maxLogs)] {
		os.Remove(filepath.Join(l.dir, name))
	}
	return failure
}

// verdict matches the lines in which kubeadm, the kubelet, apt, ctr and our scripts say why they
// gave up. Much follows them in a log: stack traces, advice, a journal.
var verdict = regexp.MustCompile(`^(error[: ]|E: |ctr: |\[ERROR )|"command failed"|^Failed to|: not found$|: command not found$`)

// tail returns the last verdicts of a log, or else its last lines, on one line.
func tail(log string) string {
	var lines, verdicts []string
	log = strings.ReplaceAll(log, "=<\n\t", "=") // klog starts a value of several lines on the next
	for line := range strings.Lines(strings.ToValidUTF8(log, "?")) {
		line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
		if line == "" {
			continue
		}
		lines = append(lines, line)
		if verdict.MatchString(line) {
			verdicts = append(verdicts, klogHeader.ReplaceAllString(line, ""))
		}
	}
	if len(verdicts) > 0 {
		lines = slices.Compact(verdicts)
	}
	lines = lines[max(0, len(lines)-tailLines):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.400s", line)
	}
	return strings.Join(lines, "; ")
}

// klogHeader makes the same complaint of a restarting kubelet differ each time.
var klogHeader = regexp.MustCompile(`^[EF]\d{4} [^\]]*\] `)
