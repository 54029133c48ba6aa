package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/proto/inspectpb"
)

// OperationTable shows where each Operation is in sync.
func OperationTable(all *inspectpb.ListOperationsResponse) string {
	rows := [][]string{{"NAME", "KIND", "VERSION", "TIMEOUT", "ARGUMENTS", "SYNCED", "NOTE"}}
	for _, op := range all.Operations {
		rows = append(rows, []string{
			op.Name, cmp.Or(op.Kind, none), cmp.Or(op.Version, none), op.Timeout.AsDuration().String(),
			cmp.Or(strings.Join(op.ArgKeys, ","), none), fmt.Sprintf("%d/%d", len(op.InSync), len(op.InSync)+len(op.Pending)), operationNote(op),
		})
	}
	var failures []string
	for _, node := range slices.Sorted(maps.Keys(all.SyncFailures)) {
		failures = append(failures, node+": "+all.SyncFailures[node])
	}
	text := table(rows)
	if len(all.Operations) == 0 {
		text = "There are no Operations. Add one with kubectl apply; examples/operations has three.\n"
	}
	return text + list("Failed syncs, which are tried again", failures)
}

func operationNote(op *inspectpb.Operation) string {
	const shown = 2
	switch {
	case op.Unsupported != "":
		return "not supported: " + op.Unsupported
	case len(op.Pending) > shown:
		return fmt.Sprintf("pending on %s and %d more", strings.Join(op.Pending[:shown], ", "), len(op.Pending)-shown)
	case len(op.Pending) > 0:
		return "pending on " + strings.Join(op.Pending, ", ")
	}
	return ""
}

// RunReport gives each node's output and then a table, which so stays on the screen.
func RunReport(run *inspectpb.RunOperationResponse) string {
	var outputs strings.Builder
	rows := [][]string{{"NODE", "RESULT", "EXIT", "TIME", "NOTE"}}
	for _, result := range run.Nodes {
		if text := nodeOutput(result); text != "" {
			fmt.Fprintf(&outputs, "==> %s <==\n%s\n", result.Node, terminal.Printable(text))
		}
		exit, took := none, none
		if result.ExitCode != nil {
			exit, took = number(*result.ExitCode), fmt.Sprintf("%.1fs", result.Duration.AsDuration().Seconds())
		}
		rows = append(rows, []string{result.Node, result.Outcome, exit, took, result.Reason})
	}
	return outputs.String() + table(rows)
}

func nodeOutput(result *inspectpb.NodeResult) string {
	var text strings.Builder
	if result.Output != "" {
		fmt.Fprintln(&text, strings.TrimSuffix(result.Output, "\n"))
	}
	if result.Truncated {
		fmt.Fprintln(&text, "[the rest of the output is cut off]")
	}
	for _, key := range slices.Sorted(maps.Keys(result.Results)) {
		// A script's results only repeat its output and exit status.
		value := result.Results[key]
		if repeats := strings.HasPrefix(key, "operation.") && (value == result.Output || value == result.Reason); !repeats {
			fmt.Fprintf(&text, "%s: %s\n", key, value)
		}
	}
	return text.String()
}
