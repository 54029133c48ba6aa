package progress

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// twoSteps returns what a printer of the given width writes.
func twoSteps(t *testing.T, width int) string {
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) {
		report := Reporter((&Printer{out: &out, width: width}).Report)
		if err := report.Step("Booting", func() (string, error) {
			report.Working("pulling an image with a long name")
			time.Sleep(1520 * time.Millisecond)
			report.Warn("slow")
			return "vm-1", nil
		}); err != nil {
			t.Error(err)
		}
		broken := errors.New("broken")
		if err := report.Step("Joining", func() (string, error) { return "", broken }); !errors.Is(err, broken) {
			t.Errorf("Step returned %v", err)
		}
		time.Sleep(time.Second)
	})
	return out.String()
}

func TestAPipeGetsOnePlainLineForEachStep(t *testing.T) {
	want := " ! slow\n ✓ Booting (1.5s): vm-1\n ✗ Joining (0.0s)\n"
	if diff := cmp.Diff(want, twoSteps(t, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestATerminalGetsFramesThatFitItsWidth(t *testing.T) {
	got := twoSteps(t, 27)
	if frame := "\r ⠋ Booting (1.0s): pulling\r"; !strings.Contains(got, frame) {
		t.Errorf("no frame %q in %q", frame, got)
	}
	if erased := "\r" + strings.Repeat(" ", 26) + "\r ! slow\n"; !strings.Contains(got, erased) || strings.Contains(got, "\x1b") {
		t.Errorf("the frame is not erased with spaces alone: %q", got)
	}
	if !strings.HasSuffix(got, " ✗ Joining (0.0s)\n") {
		t.Errorf("the animation outlived its step: %q", got)
	}
}

func TestALogGetsALineNowAndThenAboutALongDownload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		report := Reporter(NewPrinter(&out).Report)
		report(Event{Started, "Preparing"})
		for second := 1; second < 40; second++ {
			time.Sleep(time.Second)
			report.Downloading(fmt.Sprint(second, " MiB"))
		}
		if want := "   Preparing (15.0s): 15 MiB\n   Preparing (30.0s): 30 MiB\n"; out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	})
}
