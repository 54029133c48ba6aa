package progress

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	frameInterval = 100 * time.Millisecond
	// logInterval is how often output that is no terminal gets a line about the downloads of a step.
	logInterval = 15 * time.Second
)

// Printer prints a line for each step, with its time. On a terminal it animates the step under way.
type Printer struct {
	out io.Writer
	// width is 0 unless out is a terminal.
	width int

	mu        sync.Mutex
	title     string
	activity  string
	downloads string
	// logged is when the step began, or a line about its downloads was last printed.
	started, logged time.Time
	// drawn is the length of the frame on the screen.
	drawn int
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out io.Writer) *Printer {
	p := &Printer{out: out}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		p.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return p
}

// Report is a Reporter.
func (p *Printer) Report(event Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Kind {
	case Started:
		p.title, p.activity, p.started = event.Text, "", time.Now()
		p.logged = p.started
		if p.width > 0 {
			go p.animate(p.started)
		}
	case Working:
		p.activity = event.Text
	case Downloading:
		p.downloads = event.Text
		if p.width == 0 && p.downloads != "" && !p.started.IsZero() && time.Since(p.logged) >= logInterval {
			p.printLine(p.describe(' ', p.downloads))
			p.logged = time.Now()
		}
	case Succeeded:
		p.finish('✓', event.Text)
	case Failed:
		p.finish('✗', "")
	case Warning:
		p.printLine(" ! " + event.Text)
	}
}

func (p *Printer) finish(mark rune, remark string) {
	if p.started.IsZero() {
		return
	}
	p.printLine(p.describe(mark, remark))
	p.started = time.Time{}
}

func (p *Printer) describe(mark rune, remark string) string {
	line := fmt.Sprintf(" %c %s (%.1fs)", mark, p.title, time.Since(p.started).Seconds())
	if remark != "" {
		line += ": " + remark
	}
	return line
}

func (p *Printer) printLine(line string) {
	if p.drawn > 0 {
		p.overwrite("")
		line = "\r" + line
	}
	fmt.Fprintln(p.out, line)
}

// overwrite covers the last frame with spaces, as older Windows consoles know no escape codes.
func (p *Printer) overwrite(frame string) {
	fmt.Fprintf(p.out, "\r%-*s", p.drawn, frame)
	p.drawn = utf8.RuneCountInString(frame)
}

func (p *Printer) animate(started time.Time) {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for i := 0; p.draw(started, frames[i%len(frames)]); i++ {
		time.Sleep(frameInterval)
	}
}

// draw returns false once the step that began at started is over.
func (p *Printer) draw(started time.Time, frame rune) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started != started {
		return false
	}
	// A line that wraps cannot be erased.
	p.overwrite(fmt.Sprintf("%.*s", p.width-1, p.describe(frame, cmp.Or(p.downloads, p.activity))))
	return true
}
