//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/proto/inspectpb"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const operationsDir = "/var/lib/multipass-autoscaler/operations"

// inspection is a node that joined after the Operation greet was made.
type inspection struct {
	cli     *testbed.CLI
	cluster *testbed.Cluster
	node    string
}

// checkInspection adds a node to a group, looks inside it, and deletes it.
func checkInspection(t *testing.T, cli *testbed.CLI, cluster *testbed.Cluster, group string) {
	in := inspection{cli: cli, cluster: cluster}
	in.applyGreet(t, `echo "hello $1"`)
	in.node = addInspectedNode(t, cli, group)
	in.startPython(t) // It also keeps an autoscaler from taking the node away.

	t.Run("an Operation reaches a later node, is changed, run and removed", in.checkOperation)
	t.Run("Ctrl-C ends an Operation on the node", in.checkInterruptedOperation)
	t.Run("a shell has the terminal, the arguments and the exit code", in.checkShell)
	t.Run("logs are printed and followed", in.checkLogs)
	t.Run("a flame graph needs no pod on our VM", in.checkFlameOnVM)
	t.Run("kubectl pyflame uses a debug pod elsewhere", in.checkPyflame)

	cli.Run(t, "node", "delete", in.node, "--force")
	cli.Settle(t)
}

func addInspectedNode(t *testing.T, cli *testbed.CLI, group string) string {
	before := cli.Settle(t)
	i := slices.IndexFunc(before.Groups, func(g *adminpb.Group) bool { return g.Name == group })
	cli.Run(t, "scale", group, strconv.Itoa(int(before.Groups[i].Target)+1), "--wait")
	for _, instance := range cli.Status(t).Instances {
		if !slices.ContainsFunc(before.Instances, func(old *adminpb.Instance) bool { return old.Name == instance.Name }) {
			return instance.Name
		}
	}
	t.Fatal("there is no new node")
	return ""
}

func (in inspection) applyGreet(t *testing.T, script string) {
	must.Succeed(t, manifest.Apply(t.Context(), in.cluster.Config, fmt.Appendf(nil, `
apiVersion: diagnosis.kubediag.org/v1
kind: Operation
metadata: {name: greet}
spec: {processor: {timeoutSeconds: 600, scriptRunner: {argKeys: [name], script: %q}}}`, script)))
}

func (in inspection) awaitOutput(t *testing.T, script, want string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if got, err := host.TryShell(t.Context(), in.node, script); err != nil || got != want {
			return fmt.Errorf("%s gave %q, %w; want %q", script, got, err, want)
		}
		return nil
	})
}

func (in inspection) checkOperation(t *testing.T) {
	const show = "cd " + operationsDir + "; stat -Lc '%U %a' . greet greet/script; cat greet/script"
	const private = "root 700\nroot 700\nroot 700\n"
	in.awaitOutput(t, show, private+`echo "hello $1"`)

	const changed = `echo "bye $1 from $(id -un)@$(hostname)"; [ "$1" != nobody ] || exit 3`
	in.applyGreet(t, changed)
	in.awaitOutput(t, show, private+changed)
	sandboxtest.Eventually(t, func() error {
		var list inspectpb.ListOperationsResponse
		must.Succeed(t, protojson.Unmarshal([]byte(in.cli.Run(t, "operation", "list", "-o", "json")), &list))
		if greet := list.Operations[0]; !slices.Contains(greet.InSync, in.node) || len(greet.Pending) > 0 {
			return fmt.Errorf("got %v", greet)
		}
		return nil
	})

	const name = `O'Hara "$(id)" *`
	var run inspectpb.RunOperationResponse
	must.Succeed(t, protojson.Unmarshal([]byte(in.cli.Run(t, "operation", "run", "greet", "--all", "name="+name, "-o", "json")), &run))
	if len(run.Nodes) < 2 {
		t.Errorf("--all left out the node or the control plane: %v", run.Nodes)
	}
	for _, result := range run.Nodes {
		if want := fmt.Sprintf("bye %s from root@%s\n", name, result.Node); result.Output != want {
			t.Errorf("got %v, want %q", result, want)
		}
	}
	if table, err := in.cli.Try(t, "operation", "run", "greet", "--node", in.node, "name=nobody"); err == nil || !strings.Contains(table, "exit status 3") {
		t.Errorf("a failure gave %v and\n%s", err, table)
	}

	in.checkExamples(t)
	_, err := testbed.Output(in.kubectl(t, "delete", "operations", "--all"))
	must.Succeed(t, err)
	in.awaitOutput(t, "cd "+operationsDir+"; find . -mindepth 1", "./.versions\n")
}

func (in inspection) checkExamples(t *testing.T) {
	for name, want := range map[string]string{"disk-usage": "/var/lib/containerd", "memory": "kubelet", "unit-log": "kubelet["} {
		example, err := os.ReadFile(filepath.Join(sandboxtest.Root(t), "examples", "operations", name+".yaml"))
		must.Succeed(t, err)
		must.Succeed(t, manifest.Apply(t.Context(), in.cluster.Config, example))
		if got := in.cli.Run(t, "operation", "run", name, "--node", in.node); !strings.Contains(got, want) {
			t.Errorf("%s does not show %s:\n%s", name, want, got)
		}
	}
}

func (in inspection) checkInterruptedOperation(t *testing.T) {
	const count = "pgrep -cfx 'sleep 599' || true"
	in.applyGreet(t, "sleep 599")
	run := in.cli.Start(t, "operation", "run", "greet", "--node", in.node)
	in.awaitOutput(t, count, "1\n")
	if run.Interrupt() == nil {
		t.Error("an interrupted run succeeded")
	}
	in.awaitOutput(t, count, "0\n")
	_, err := testbed.Output(in.kubectl(t, "delete", "operation", "greet"))
	must.Succeed(t, err)
}
