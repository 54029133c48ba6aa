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

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/util/uuid"

	"multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/proto/inspectpb"
)

// How a run can end on one node.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	TimedOut  = "timed-out"
	// Unreachable leaves open whether the Operation ran.
	Unreachable = "unreachable"
	// Skipped is for a node that is not running. It is no failure.
	Skipped = "skipped"
)

// Run runs the current version of an Operation on all chosen nodes at once.
func (m *Manager) Run(ctx context.Context, request *inspectpb.RunOperationRequest) (*inspectpb.RunOperationResponse, error) {
	op, err := m.catalog.get(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	if err := op.accepts(request.Parameters); err != nil {
		return nil, err
	}
	nodes, err := chooseNodes(m.guests, request)
	if err != nil {
		return nil, err
	}
	common := map[string]string{"diagnosis.uid": string(uuid.NewUUID()), "diagnosis.name": op.Name, "diagnosis.namespace": "default"}
	maps.Copy(common, request.Parameters)
	results := make([]*inspectpb.NodeResult, len(nodes))
	var work sync.WaitGroup
	for i, node := range nodes {
		values := maps.Clone(common)
		values["node"] = node.Name
		work.Go(func() { results[i] = m.runOn(ctx, node, op, values) })
	}
	work.Wait()
	return &inspectpb.RunOperationResponse{Name: op.Name, Version: op.Version, Nodes: results}, ctx.Err()
}

func (op Operation) accepts(parameters map[string]string) error {
	if op.Unsupported != nil {
		return fmt.Errorf("%s cannot run here: %w", op.Name, op.Unsupported)
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch {
		case key == "node":
			return fmt.Errorf("the key node always holds the name of the node; to choose one, use --node %s", parameters[key])
		case op.Kind == kindFunction || slices.Contains(op.ArgKeys, key):
		case len(op.ArgKeys) == 0:
			return fmt.Errorf("%s has no argKeys, so it would never see %q", op.Name, key)
		default:
			return fmt.Errorf("%s would never see %q; its argKeys are %s", op.Name, key, strings.Join(op.ArgKeys, ", "))
		}
	}
	return nil
}

func (m *Manager) runOn(ctx context.Context, node guestshell.Node, op Operation, values map[string]string) *inspectpb.NodeResult {
	if !node.Running() {
		return &inspectpb.NodeResult{Node: node.Name, Outcome: Skipped, Duration: durationpb.New(0), Reason: "the node is " + node.State()}
	}
	var result *inspectpb.NodeResult
	err := m.guests.Open(ctx, node.Name, func(ctx context.Context, shell guestshell.Shell) error {
		// The run installs its version, which a sync may have overtaken meanwhile.
		defer m.update(func() {
			if c := m.copyOn(node.Name); c.held[op.Name].Version != op.Version {
				c.held = nil
			}
		})
		start := time.Now()
		answer, err := invoke(ctx, shell, op, values)
		result = op.interpret(answer)
		result.Node, result.Duration = node.Name, durationpb.New(time.Since(start))
		return err
	})
	if err != nil {
		return &inspectpb.NodeResult{Node: node.Name, Outcome: Unreachable, Duration: durationpb.New(0), Reason: grpc.ValidText(err.Error())}
	}
	return result
}

func (op Operation) interpret(answer reply) *inspectpb.NodeResult {
	result := &inspectpb.NodeResult{Outcome: Failed, ExitCode: &answer.ExitCode, Output: answer.Output, Truncated: answer.OutputCut}
	exitStatus := fmt.Sprintf("exit status %d", answer.ExitCode)
	switch {
	case answer.TimedOut:
		result.Outcome, result.Reason = TimedOut, fmt.Sprintf("ended after %v; raise timeoutSeconds if it needs longer", op.Timeout)
	case answer.ExitCode != 0:
		result.Reason = exitStatus
	case answer.ResultsCut:
		result.Reason = fmt.Sprintf("the function returned more than %d KiB", maxOutput>>10)
	case op.Kind == kindFunction && answer.Results != "" && json.Unmarshal([]byte(answer.Results), &result.Results) != nil:
		result.Reason = "the function's results are not a JSON object of strings"
	default:
		result.Outcome = Succeeded
	}
	if op.resultKey != "" {
		result.Results = map[string]string{"operation." + op.resultKey + ".output": answer.Output}
		if answer.ExitCode != 0 {
			result.Results["operation."+op.resultKey+".error"] = exitStatus
		}
	}
	return result
}
