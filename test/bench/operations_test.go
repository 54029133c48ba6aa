//go:build e2e

package bench

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/proto/inspectpb"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const operationNodes = 3

// operationsRow holds seconds.
type operationsRow struct {
	Operations int            `json:"operations"`
	Change     testbed.Spread `json:"change"`
	List       testbed.Spread `json:"list"`
	Run        testbed.Spread `json:"run"`
}

// BenchmarkOperations times the commands of serve with few and with many Operations.
func BenchmarkOperations(b *testing.B) {
	host.Use(b)
	cluster := host.ExistingCluster(b)
	cli := host.NewCLI(b, fmt.Sprintf("kubeconfig: %s\nbudget: {memory: 64Gi, disk: 1Ti}\nnodeGroups:\n- {name: small, min: %d, cloudInit: {write_files: [%s]}}\n%s%s",
		cluster.Kubeconfig, operationNodes, testbed.PodNetwork, testbed.Preload, host.Settings(rig.Containerd2)))
	cli.Serve(b)
	cli.Run(b, "operation", "install")
	cli.Settle(b)

	var rows []operationsRow
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nSeconds on %d nodes, as median (least-most) of %d\n", operationNodes, *repetitions)
	fmt.Fprintln(table, "OPERATIONS\tCHANGE UNTIL IN SYNC\tLIST\tRUN")
	for _, count := range []int{1, 200} {
		r := measureOperations(b, cli, cluster, count)
		rows = append(rows, r)
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", r.Operations, r.Change, r.List, r.Run)
	}
	must.Succeed(b, table.Flush())
	testbed.SaveFigures(b, *figuresPath, rows)
}

func measureOperations(b *testing.B, cli *testbed.CLI, cluster *testbed.Cluster, count int) operationsRow {
	apply := func(count int, text string) {
		must.Succeed(b, manifest.Apply(b.Context(), cluster.Config, echoOperations(count, text)))
		awaitOperations(b, cli)
	}
	timed := func(work func()) float64 {
		start := time.Now()
		work()
		return time.Since(start).Seconds()
	}
	apply(count, "first")
	var changes, lists, runs []float64
	for i := range *repetitions {
		text := fmt.Sprint("version-", i)
		changes = append(changes, timed(func() { apply(1, text) }))
		lists = append(lists, timed(func() { cli.Run(b, "operation", "list") }))
		runs = append(runs, timed(func() {
			if output := cli.Run(b, "operation", "run", "op-0"); strings.Count(output, text) != operationNodes {
				b.Fatalf("not every node printed %s:\n%s", text, output)
			}
		}))
	}
	return operationsRow{count, testbed.SpreadOf(changes), testbed.SpreadOf(lists), testbed.SpreadOf(runs)}
}

// echoOperations returns the manifests of scripts of about 1 KiB.
func echoOperations(count int, text string) []byte {
	var documents bytes.Buffer
	for i := range count {
		fmt.Fprintf(&documents, "---\n{apiVersion: diagnosis.kubediag.org/v1, kind: Operation, metadata: {name: op-%d}, "+
			"spec: {processor: {scriptRunner: {script: 'echo %s #%1024s'}}}}\n", i, text, "")
	}
	return documents.Bytes()
}

// awaitOperations asks without a pause, which would count as time, until every node has every Operation.
func awaitOperations(b *testing.B, cli *testbed.CLI) {
	var list inspectpb.ListOperationsResponse
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		must.Succeed(b, protojson.Unmarshal([]byte(cli.Run(b, "operation", "list", "-o", "json")), &list))
		if !slices.ContainsFunc(list.Operations, func(op *inspectpb.Operation) bool { return len(op.InSync) < operationNodes }) {
			return
		}
	}
	b.Fatalf("the nodes are not in sync: %v", list.SyncFailures)
}
