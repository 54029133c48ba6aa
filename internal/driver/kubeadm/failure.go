package kubeadm

import (
	"context"
	"errors"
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

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/multipass"
)

// Files matches what this package writes in the state directory.
func Files() []string { return []string{logDir + "/" + logPattern} }

const (
	logDir      = "guest-logs"
	logPattern  = "2???????-??????-*.log"
	maxLogs     = 50
	maxLogBytes = 1 << 20
	tailLines   = 4
	// lastWords is how long a script that ran out of time may take to hand over its log.
	lastWords = 5 * time.Second
)

// ScriptError is a script that failed or ran out of time.
type ScriptError struct {
	VM, Script string
	ExitCode   int
	// Cause is set in place of ExitCode if the script had not ended.
	Cause error
	// Tail holds the lines of the log that tell the most.
	Tail string
	// LogPath is empty if the log could not be fetched or kept.
	LogPath string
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

// interrupted adds the log so far to the error of an exec that ran out of time.
func (r *Runner) interrupted(ctx context.Context, vm, script string, err error) error {
	if errors.Is(err, context.Canceled) || ctx.Err() == nil && !errors.Is(err, multipass.ErrTimeout) {
		return fmt.Errorf("%s in %s: %w", script, vm, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	return r.explain(ctx, &ScriptError{VM: vm, Script: script, Cause: err})
}

// explain completes a failure with the guest's log, which is about to go with its VM.
func (r *Runner) explain(ctx context.Context, failure *ScriptError) error {
	var download strings.Builder
	if err := r.client.Download(ctx, failure.VM, guestDir+failure.Script+".log", &download); err != nil {
		failure.Tail = "no log: " + err.Error()
		return failure
	}
	log := r.secrets.Hide(download.String())
	log = log[max(0, len(log)-maxLogBytes):]
	failure.Tail = tail(log)

	name := fmt.Sprintf("%s-%s-%s.log", time.Now().UTC().Format("20060102-150405"), failure.VM, failure.Script)
	path := filepath.Join(r.logDir, name)
	if err := statedir.WriteFile(path, []byte(log)); err != nil {
		glog.Warningf("cannot keep the log of %s in %s: %v", failure.Script, failure.VM, err)
		return failure
	}
	failure.LogPath = path
	r.pruneLogs()
	return failure
}

// pruneLogs relies on names that sort by age. What it cannot remove now, the next failure will.
func (r *Runner) pruneLogs() {
	logs, _ := fs.Glob(os.DirFS(r.logDir), logPattern)
	for _, log := range logs[:max(0, len(logs)-maxLogs)] {
		os.Remove(filepath.Join(r.logDir, log))
	}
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
