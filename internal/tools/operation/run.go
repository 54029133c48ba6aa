package operation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"multipass-autoscaler/internal/tools/guestshell"
)

// Outcome is how a run ended on one node.
type Outcome string

// The outcomes of a run.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed-out"
	// Unreachable leaves open whether the Operation ran.
	Unreachable Outcome = "unreachable"
	// Skipped is for a node that is not running. It is no failure.
	Skipped Outcome = "skipped"
)

// Run is one version of an Operation, and what it did on each node.
type Run struct {
	Operation
	Results []Result
}

// Result is what an Operation did on one node.
type Result struct {
	Node    string
	Outcome Outcome
	// ExitCode is nil where the Operation was not seen to end.
	ExitCode *int32
	// Reason explains every outcome but success.
	Reason string
	// Output is stdout and stderr together, or only their start if it is Truncated.
	Output    string
	Truncated bool
	// Values holds what a function returned, or a script's keys for its operationResultKey.
	Values   map[string]string
	Duration time.Duration
}

// Run runs the current version of an Operation on all chosen nodes at once.
func (m *Manager) Run(ctx context.Context, name string, selector Selector, parameters map[string]string) (Run, error) {
	source, err := m.source()
	if err != nil {
		return Run{}, err
	}
	op, err := source.get(ctx, name)
	if err != nil {
		return Run{}, err
	}
	if err := op.accepts(parameters); err != nil {
		return Run{}, err
	}
	nodes, err := selector.choose(m.guests)
	if err != nil {
		return Run{}, err
	}
	shared := map[string]string{"diagnosis.uid": string(uuid.NewUUID()), "diagnosis.name": name, "diagnosis.namespace": "default"}
	maps.Copy(shared, parameters)
	run := Run{op, make([]Result, len(nodes))}
	var work sync.WaitGroup
	for i, n := range nodes {
		values := maps.Clone(shared)
		values["node"] = n.Name
		work.Go(func() { run.Results[i] = m.runOn(ctx, n, op, values) })
	}
	work.Wait()
	return run, ctx.Err()
}

func (op Operation) accepts(parameters map[string]string) error {
	if op.Unsupported != nil {
		return fmt.Errorf("%s cannot run here: %w", op.Name, op.Unsupported)
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch {
		case key == "node":
			return fmt.Errorf("the key node always holds the name of the node; to choose one, use --node %s", parameters[key])
		case op.Kind == Function || slices.Contains(op.ArgKeys, key):
		case len(op.ArgKeys) == 0:
			return fmt.Errorf("%s has no argKeys, so it would never see %q", op.Name, key)
		default:
			return fmt.Errorf("%s would never see %q; its argKeys are %s", op.Name, key, strings.Join(op.ArgKeys, ", "))
		}
	}
	return nil
}

func (m *Manager) runOn(ctx context.Context, n guestshell.Node, op Operation, values map[string]string) Result {
	if !n.Running() {
		return Result{Node: n.Name, Outcome: Skipped, Reason: "the node is " + n.State}
	}
	var result Result
	err := m.guests.Open(ctx, n.Name, func(ctx context.Context, shell guestshell.Shell) error {
		// The run installs its version, which a sync may have overtaken meanwhile.
		defer m.update(func() {
			if c := m.copyOn(n.Name); c.held[op.Name] != op.Version {
				c.held = nil
			}
		})
		start := time.Now()
		answer, err := invoke(ctx, shell, op, values)
		result = op.interpret(answer)
		result.Duration = time.Since(start)
		return err
	})
	if err != nil {
		result = Result{Outcome: Unreachable, Reason: err.Error()}
	}
	result.Node = n.Name
	return result
}

func (op Operation) interpret(answer reply) Result {
	result := Result{Outcome: Failed, ExitCode: &answer.ExitCode, Output: answer.Output, Truncated: answer.OutputCut}
	exitStatus := fmt.Sprintf("exit status %d", answer.ExitCode)
	switch {
	case answer.TimedOut:
		result.Outcome, result.Reason = TimedOut, fmt.Sprintf("ended after %v; raise timeoutSeconds if it needs longer", op.Timeout)
	case answer.ExitCode != 0:
		result.Reason = exitStatus
	case answer.ResultsCut:
		result.Reason = fmt.Sprintf("the function returned more than %d KiB", maxOutput>>10)
	case op.Kind == Function && answer.Results != "" && json.Unmarshal([]byte(answer.Results), &result.Values) != nil:
		result.Reason = "the function's results are not a JSON object of strings"
	default:
		result.Outcome = Succeeded
	}
	if op.resultKey != "" {
		result.Values = map[string]string{"operation." + op.resultKey + ".output": answer.Output}
		if answer.ExitCode != 0 {
			result.Values["operation."+op.resultKey+".error"] = exitStatus
		}
	}
	return result
}
