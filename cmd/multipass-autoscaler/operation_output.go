package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"multipass-autoscaler/internal/terminal"
	"multipass-autoscaler/proto/inspectpb"
)

func operationTable(list *inspectpb.ListOperationsResponse) func(io.Writer) error {
	return func(w io.Writer) error {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		if len(list.Operations) == 0 {
			fmt.Fprintln(table, "There are no Operations. Add one with kubectl apply; examples/operations has three.")
		} else {
			fmt.Fprintln(table, "NAME\tKIND\tVERSION\tTIMEOUT\tARGUMENTS\tIN SYNC\tDETAIL")
		}
		for _, op := range list.Operations {
			fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%s\t%d/%d\t%s\n", op.Name, cmp.Or(op.Kind, "-"), cmp.Or(op.Version, "-"),
				op.Timeout.AsDuration(), terminal.Printable(cmp.Or(strings.Join(op.ArgKeys, ","), "-")),
				len(op.InSync), len(op.InSync)+len(op.Pending), operationDetail(op))
		}
		for _, node := range slices.Sorted(maps.Keys(list.SyncFailures)) {
			fmt.Fprintf(table, "\nThe last sync to %s failed: %s\n", node, terminal.Printable(list.SyncFailures[node]))
		}
		return table.Flush()
	}
}

func operationDetail(op *inspectpb.Operation) string {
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

// runReport puts the table last, where it is still on the screen after long output.
func runReport(run *inspectpb.RunOperationResponse) func(io.Writer) error {
	return func(w io.Writer) error {
		for _, result := range run.Nodes {
			if text := nodeOutput(result); text != "" {
				fmt.Fprintf(w, "==> %s <==\n%s\n", result.Node, terminal.Printable(text))
			}
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NODE\tRESULT\tEXIT\tTIME\tDETAIL")
		for _, result := range run.Nodes {
			exit, took := "-", "-"
			if result.ExitCode != nil {
				exit, took = strconv.Itoa(int(*result.ExitCode)), fmt.Sprintf("%.1fs", result.Duration.AsDuration().Seconds())
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", result.Node, result.Outcome, exit, took, terminal.Printable(result.Reason))
		}
		return table.Flush()
	}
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
		if value := result.Results[key]; !strings.HasPrefix(key, "operation.") || value != result.Output && value != result.Reason {
			fmt.Fprintf(&text, "%s: %s\n", key, value)
		}
	}
	return text.String()
}
