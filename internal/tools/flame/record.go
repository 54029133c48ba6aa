package flame

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/terminal"
)

const (
	maxSeconds  = 3600
	minInterval = 0.001
)

//go:embed guest/record.sh
var recordScript string

// Sampling says how long and how often py-spy looks, and at which threads.
type Sampling struct {
	seconds, rate int
	idle          bool
}

// NewSampling takes the length and the time between samples, both in seconds. With idle it counts
// every thread, and otherwise only the one that runs Python code.
func NewSampling(seconds, interval float64, idle bool) (Sampling, error) {
	if !(seconds > 0 && seconds <= maxSeconds) {
		return Sampling{}, fmt.Errorf("-s is %v; give a number of seconds from 1 to %d", seconds, maxSeconds)
	}
	if !(interval >= minInterval && interval <= 1) {
		return Sampling{}, fmt.Errorf("-r is %v; give the seconds between samples, from %v to 1, such as 0.01 for 100 a second", interval, minInterval)
	}
	// py-spy takes whole numbers only.
	return Sampling{seconds: int(math.Ceil(seconds)), rate: int(math.Round(1 / interval)), idle: idle}, nil
}

func (s Sampling) duration() time.Duration { return time.Duration(s.seconds) * time.Second }

func (s Sampling) flags() []string {
	// From outside a container py-spy cannot match its threads with the kernel's, and would count
	// sleeping ones as busy. Who holds the GIL it can see.
	threads := "--gil"
	if s.idle {
		threads = "--idle"
	}
	return []string{"--duration", strconv.Itoa(s.seconds), "--rate", strconv.Itoa(s.rate), "--nonblocking", "--function", threads}
}

func hasPySpy(ctx context.Context, shell Shell) bool {
	_, err := shell.within(scriptTimeout)(ctx, "command -v py-spy", nil, nil)
	return err == nil
}

// record samples with the given py-spy or, if that is nil, with the one that the shell finds.
func record(ctx context.Context, shell Shell, process Process, sampling Sampling, pySpy []byte) ([]Stack, error) {
	args := append([]string{process.containerID, strconv.Itoa(process.nodePID)}, sampling.flags()...)
	output, err := shell.within(sampling.duration()+scriptTimeout)(ctx, recordScript, args, pySpy)
	if err != nil {
		return nil, fmt.Errorf("sampling %s: %w", process, err)
	}
	verdict, rest, _ := bytes.Cut(output, []byte("\n"))
	if string(verdict) != "recorded" {
		return nil, explain(process, string(verdict), terminal.Printable(strings.Join(strings.Fields(string(rest)), " ")))
	}
	folded, err := gzip.NewReader(bytes.NewReader(rest))
	if err != nil {
		return nil, fmt.Errorf("reading the samples: %w", err)
	}
	stacks, err := parseFolded(folded)
	if err == nil && len(stacks) == 0 {
		return nil, fmt.Errorf("%s was idle: it ran no Python code in %v; put it under load, sample for longer with -s, "+
			"or add --idle to see where it waits or runs native code", process, sampling.duration())
	}
	return stacks, err
}

func explain(process Process, verdict, complaint string) error {
	switch {
	case verdict == "gone":
		return fmt.Errorf("%s has ended; try again", process)
	case verdict == "unusable":
		return fmt.Errorf("py-spy does not start on the node (%s); give --py-spy a Linux wheel or static build for the node's architecture", complaint)
	case strings.Contains(complaint, "Failed to find python version"):
		return fmt.Errorf("%s is not Python, or not a CPython that this py-spy knows; name a newer one with --py-spy", process)
	default:
		return fmt.Errorf("py-spy could not sample %s: %s", process, complaint)
	}
}
