package flame

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// Choice narrows a pod's processes down to one.
type Choice struct {
	// Match is text or a regular expression to find in the command line.
	Match string
	// PID is the one inside the container.
	PID int
	// Answers is nil unless somebody is there to answer what is written to Questions.
	Answers   io.Reader
	Questions io.Writer
}

func (c Choice) pick(ctx context.Context, all []Process) (Process, error) {
	matching := slices.DeleteFunc(slices.Clone(all), func(p Process) bool { return !c.matches(p) })
	python := slices.DeleteFunc(slices.Clone(matching), func(p Process) bool { return !p.python })
	switch {
	case len(matching) == 0:
		return Process{}, fmt.Errorf("no process of the pod matches; it has these:\n%s", table(all))
	case len(matching) == 1 && len(python) == 0:
		return Process{}, fmt.Errorf("%s is not Python, which is all that py-spy reads; the pod has these:\n%s", matching[0], table(all))
	case len(python) == 0:
		return Process{}, fmt.Errorf("none of these processes is Python, which is all that py-spy reads:\n%s", table(matching))
	case len(python) == 1:
		return python[0], nil
	case c.Answers == nil:
		return Process{}, fmt.Errorf("%d Python processes match; choose one with --pid, and -c where PIDs repeat:\n%s", len(python), table(python))
	default:
		return c.ask(ctx, python)
	}
}

func (c Choice) matches(p Process) bool {
	if c.PID != 0 && c.PID != p.PID {
		return false
	}
	// A pattern that does not compile is still text. grep writes alternatives with \|.
	found, _ := regexp.MatchString(strings.ReplaceAll(c.Match, `\|`, "|"), p.Command)
	return found || strings.Contains(p.Command, c.Match)
}

func (c Choice) ask(ctx context.Context, processes []Process) (Process, error) {
	fmt.Fprintln(c.Questions, table(processes))
	answers := bufio.NewScanner(c.Answers)
	for {
		fmt.Fprintf(c.Questions, "Which one? Give PID or CONTAINER/PID [%s/%d]: ", processes[0].Container, processes[0].PID)
		// A read from a terminal cannot be cancelled, and Ctrl-C must still remove the debug pod.
		answered := make(chan bool, 1)
		go func() { answered <- answers.Scan() }()
		select {
		case <-ctx.Done():
			return Process{}, ctx.Err()
		case ok := <-answered:
			if !ok {
				return Process{}, errors.New("no process was chosen")
			}
		}
		answer := strings.TrimSpace(answers.Text())
		meant := slices.DeleteFunc(slices.Clone(processes), func(p Process) bool {
			pid := strconv.Itoa(p.PID)
			return answer != "" && answer != pid && answer != p.Container+"/"+pid
		})
		if len(meant) == 1 || answer == "" {
			return meant[0], nil
		}
	}
}

func table(processes []Process) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "CONTAINER\tPID\tCPU TIME\tMEMORY\tCOMMAND")
	for _, p := range processes {
		fmt.Fprintf(w, "\n%s\t%d\t%v\t%dMi\t%.100s", p.Container, p.PID, p.cpu.Round(time.Second), p.residentKiB>>10, p.Command)
	}
	w.Flush()
	return text.String()
}
