package flame

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/terminal"
)

const (
	// scriptTimeout bounds all that a script does besides sampling.
	scriptTimeout = 2 * time.Minute
	// clockTick is the unit of CPU time in /proc.
	clockTick = 10 * time.Millisecond
)

//go:embed guest/processes.sh
var processesScript string

// Process is a process in one of the pod's containers.
type Process struct {
	Container string
	// PID is the one that ps shows in the container.
	PID     int
	Command string

	containerID string
	nodePID     int
	python      bool
	cpu         time.Duration
	residentKiB int64
}

func (p Process) String() string { return fmt.Sprintf("PID %d of container %s", p.PID, p.Container) }

// listProcesses returns the processes of these containers, the busiest first.
func listProcesses(ctx context.Context, shell Shell, containers map[string]string) ([]Process, error) {
	listing, err := shell.within(scriptTimeout)(ctx, processesScript, slices.Sorted(maps.Keys(containers)), nil)
	if err != nil {
		return nil, fmt.Errorf("listing the pod's processes: %w", err)
	}
	var processes []Process
	for line := range strings.Lines(string(listing)) {
		process, err := parseProcess(line)
		if err != nil {
			return nil, fmt.Errorf("reading the process %.200q: %w", line, err)
		}
		process.Container = containers[process.containerID]
		processes = append(processes, process)
	}
	if len(processes) == 0 {
		return nil, errors.New("the node shows no process of the pod: it has just restarted, or its runtime hides them, as gVisor and Kata do")
	}
	slices.SortFunc(processes, func(a, b Process) int { return cmp.Or(cmp.Compare(b.cpu, a.cpu), a.nodePID-b.nodePID) })
	return processes, nil
}

func parseProcess(line string) (Process, error) {
	var p Process
	var ticks int64
	_, err := fmt.Sscanf(line, "%s %d %d %t %d %d", &p.containerID, &p.nodePID, &p.PID, &p.python, &ticks, &p.residentKiB)
	p.cpu = time.Duration(ticks) * clockTick
	p.Command = terminal.Printable(strings.TrimSpace(line[strings.LastIndexByte(line, '\t')+1:]))
	return p, err
}
