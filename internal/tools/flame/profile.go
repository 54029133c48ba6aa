package flame

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
)

const (
	// maxStackText bounds one line of folded stacks, and the other two all of them.
	maxStackText = 4 << 20
	maxFoldedMiB = 64
	maxFrames    = 1_000_000
)

// Profile is what was seen of one process.
type Profile struct {
	// Pod is namespace/name.
	Pod     string
	Process Process
	// Rate is the number of samples a second.
	Rate   int
	Stacks []Stack
}

// Stack is a chain of calls, the outermost first, and how often it was seen.
type Stack struct {
	Frames  []string
	Samples int
}

// Hotspot is a function and the samples in which it was the innermost.
type Hotspot struct {
	Function string `json:"function"`
	Samples  int    `json:"samples"`
}

// Samples counts all samples.
func (p *Profile) Samples() (total int) {
	for _, stack := range p.Stacks {
		total += stack.Samples
	}
	return total
}

// Hottest returns the n functions that spent the most time themselves.
func (p *Profile) Hottest(n int) []Hotspot {
	samples := map[string]int{}
	for _, stack := range p.Stacks {
		samples[stack.Frames[len(stack.Frames)-1]] += stack.Samples
	}
	var hotspots []Hotspot
	for _, function := range slices.Sorted(maps.Keys(samples)) {
		hotspots = append(hotspots, Hotspot{function, samples[function]})
	}
	slices.SortStableFunc(hotspots, func(a, b Hotspot) int { return cmp.Compare(b.Samples, a.Samples) })
	return hotspots[:min(n, len(hotspots))]
}

// title leaves out the command line, which can hold secrets, because graphs get passed around.
func (p *Profile) title() string { return fmt.Sprintf("%s, %s", p.Pod, p.Process) }

// parseFolded reads lines such as "main (a.py:1);work (a.py:7) 57", and sorts them by their frames.
func parseFolded(r io.Reader) ([]Stack, error) {
	var stacks []Stack
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxStackText)
	var size, frames int
	for lines.Scan() {
		line := lines.Text()
		size += len(line)
		frames += 1 + strings.Count(line, ";")
		if size > maxFoldedMiB<<20 || frames > maxFrames {
			return nil, fmt.Errorf("the distinct stacks are past the limit of %d frames or %d MiB; lower -s, or raise -r", maxFrames, maxFoldedMiB)
		}
		space := strings.LastIndexByte(line, ' ')
		samples, err := strconv.Atoi(line[space+1:])
		// A thread may have no Python frame, and a read from a running process may yield garbage.
		if space > 0 && err == nil && samples > 0 {
			stacks = append(stacks, Stack{strings.Split(terminal.Printable(line[:space]), ";"), samples})
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading the samples: %w", err)
	}
	slices.SortFunc(stacks, func(a, b Stack) int { return slices.Compare(a.Frames, b.Frames) })
	return stacks, nil
}
