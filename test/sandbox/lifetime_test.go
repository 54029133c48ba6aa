//go:build unix

package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/programs"
	"multipass-autoscaler/internal/tools/sandbox/programs/programstest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func (b *box) children(t testing.TB) []*process.Process {
	t.Helper()
	children, err := (&process.Process{Pid: int32(b.process.PID())}).Children()
	must.Succeed(t, err)
	if len(children) < 4 {
		t.Fatalf("the sandbox has only %d child processes", len(children))
	}
	return children
}

func allEnded(processes []*process.Process) error {
	for _, p := range processes {
		if status, err := p.Status(); err == nil && !slices.Contains(status, process.Zombie) {
			return fmt.Errorf("process %d is still %s", p.Pid, status)
		}
	}
	return nil
}

func TestEachRunStartsEmptyAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, generalPool)
	killed := start(t, cli)
	refuses(t, cli, "a sandbox already runs", "sandbox")
	cli.Run(t, "scale", "small", "1", "--wait")
	children := killed.children(t)
	killed.process.Kill()
	sandboxtest.Eventually(t, func() error { return allEnded(children) })

	interrupted := start(t, cli)
	if instances, nodes := cli.Status(t).GetInstances(), interrupted.nodes(t); len(instances)+len(nodes) > 0 {
		t.Errorf("the second run starts with %v and %v", instances, nodes)
	}
	children = interrupted.children(t)
	must.Succeed(t, interrupted.process.Interrupt())
	must.Succeed(t, allEnded(children))
}

func TestAFailedStartSaysWhyAndSpoilsNoLaterOne(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer taken.Close()
	cli := newCLI(t, "listen: "+taken.Addr().String())
	refuses(t, cli, taken.Addr().String(), "sandbox")

	cli.Configure(t, generalPool)
	broken := filepath.Join(cli.Dir, "autoscaler")
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+broken)
	refuses(t, cli, "$CLUSTER_AUTOSCALER names no program", "sandbox")

	must.Succeed(t, os.Symlink(filepath.Join(sandboxtest.Tools(t), "grpcurl"), broken))
	refuses(t, cli, "cluster-autoscaler ended (exit status 2)", "sandbox")

	cli.Configure(t, "mirrors: {registries: {registry.k8s.io: "+programstest.Mirror(t, nil)+"}}")
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"=")
	refuses(t, cli, "set CLUSTER_AUTOSCALER=none", "scenario", "run", "--sandbox", example(t, "demo.yaml"))

	cli.Env = append(cli.Env, "PATH="+cli.Dir, programs.KubernetesVariable+"="+cli.Dir)
	refuses(t, cli, "kube-apiserver is not installed: put it in "+cli.Dir, "sandbox")
	must.Succeed(t, os.WriteFile(filepath.Join(cli.Dir, "etcd"), []byte("#!/bin/sh\necho etcd Version: 3.4.16"), 0o700))
	cli.Env = append(cli.Env, programs.KubernetesVariable+"="+sandboxtest.Tools(t))
	refuses(t, cli, `is release "3.4.16", and the sandbox needs 3.5.13 or newer`, "sandbox")
}
