//go:build multipass

package journey

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

const (
	passed  = "passed"
	failed  = "FAILED"
	skipped = "skipped"

	logLinesShown = 60
)

// report says what has run on what.
type report struct {
	product, multipass, mounts, kubernetes, autoscaler string

	outcomes []outcome
	// remarks are those of the case that runs.
	remarks []string
}

type outcome struct {
	name, result, remarks string
	took                  time.Duration
}

// describeHost also leaves out the mounts where Multipass forbids them, as on Windows by default.
func (j *journey) describeHost(t *testing.T) {
	version, err := j.multipass.Version(j.ctx)
	must.Succeed(t, err)
	driver, err := j.multipass.Driver(j.ctx)
	must.Succeed(t, err)
	j.canClone = version.CanClone(driver)
	j.report.product, j.report.multipass = j.command(t, "version"), version.Daemon+" with "+driver
	if os.Getenv("MULTIPASS_PROGRAMS") != "" && onRig() {
		j.report.multipass += ", over emulated guests"
	} else if onRig() {
		j.report.multipass = "the rig's stand-in"
	}

	j.report.mounts = "not tried, as local.privileged-mounts is false"
	if allowed, _ := j.try(j.base.Multipass.Command, "get", "local.privileged-mounts"); strings.TrimSpace(allowed) != "false" { // A failure shows later.
		j.base.NodeGroups[0].Mounts, j.report.mounts = map[string]string{j.path("shared"): guestShared}, "checked on every node"
	}
}

// run runs a case, unless Ctrl-C was pressed.
func (j *journey) run(t *testing.T, name string, test func(*testing.T)) bool {
	return j.ctx.Err() == nil && t.Run(name, func(t *testing.T) {
		defer func(began time.Time) {
			result := passed
			if t.Failed() {
				result = failed
				log, _ := j.try(j.program(), "logs") // There may be none yet.
				lines := strings.Split(log, "\n")
				t.Logf("the provider's log ends:\n%s", strings.Join(lines[max(0, len(lines)-logLinesShown):], "\n"))
			} else if t.Skipped() {
				result = skipped
			}
			j.report.add(outcome{name: name, result: result}, began)
		}(time.Now())
		test(t)
	})
}

func (r *report) remark(format string, args ...any) {
	r.remarks = append(r.remarks, fmt.Sprintf(format, args...))
}

func (r *report) add(o outcome, began time.Time) {
	o.took, o.remarks, r.remarks = time.Since(began), strings.Join(r.remarks, "; "), nil
	r.outcomes = append(r.outcomes, o)
}

func (r *report) write(t *testing.T) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Date\t%s\nHost\t%s/%s, %d cores\nProgram\t%s\nMultipass\t%s\nKubernetes\t%s\nAutoscaler\t%s\nMounts\t%s\n\n",
		time.Now().Format(time.DateOnly), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), r.product, r.multipass,
		cmp.Or(r.kubernetes, "none came up"), cmp.Or(r.autoscaler, "none"), r.mounts)
	for _, o := range r.outcomes {
		fmt.Fprintf(table, "%s\t%s\t%4.0f s\t%s\n", o.name, o.result, o.took.Seconds(), o.remarks)
	}
	path := filepath.Join(sandboxtest.Root(t), "out", "journey.txt")
	must.Succeed(t, errors.Join(table.Flush(), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text.String()), 0o644)))
	fmt.Printf("\n%s\nThis report is in %s.\n", &text, path)
}
