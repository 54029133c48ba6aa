//go:build unix

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/test/must"
)

const cloudGroups = `
nodeGroups:
- {name: web, zones: [a, b], max: 8, cpus: 4, memory: 16Gi, maxPods: 29, reserved: {cpu: 100m, memory: 1Gi}, pricePerHour: 2, labels: {pool: web}}
- name: gpu
  arch: s390x
  resources: {nvidia.com/gpu: 1, hugepages-2Mi: 128Mi}
  taints: ["gpu:NoSchedule"]
  bootTime: 2m
  pricePerHour: 10
autoscaler: {defaults: upstream}
`

const webWithHPA = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 20
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
`

const trainers = `
config: cloud.yaml
podClasses:
- name: train
  spec:
    nodeSelector: {kubernetes.io/arch: s390x}
    tolerations: [{key: gpu, operator: Exists}]
    containers: [{name: app, image: app, resources: {limits: {nvidia.com/gpu: 1, hugepages-2Mi: 128Mi, memory: 1Gi}}}]
`

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must.Succeed(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
}

func TestADirectoryOfHurriedScenarios(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, "")
	writeFiles(t, filepath.Join(cli.Dir, "tests"), map[string]string{"cloud.yaml": cloudGroups, "web.yaml": webWithHPA, "broken.yml": "steps: [wait a bit]", "load.yaml": trainers + `
setup:
- scale web-a to 2
- apply web.yaml
- wait until settled
- assert 2 pods are Ready in zone a
steps:
- create 1 train pod
- scale gpu to 1
- ramp load of deployment web to 2 cpu and 1Gi memory over 1m
- assert deployment web has 4 replicas within 3h
- assert 1 train pod is Running within 3h
- set load of deployment web to 400m cpu
- assert deployment web has 1 replica within 3h
`})
	stdout, err := cli.Try(t, "scenario", "run", "tests", "--sandbox", "--speed", "60", "--set", "nodeGroups.gpu.bootTime=4m", "--artifacts", "out", "--junit", "all.xml", "-o", "json")
	must.Succeed(t, contains(fmt.Sprint(err), `broken.yml:1: "wait a bit"`))
	var suite struct {
		Passed bool
		Runs   []report.Result
	}
	must.Succeed(t, json.Unmarshal([]byte(stdout), &suite))
	if suite.Passed || len(suite.Runs) != 2 || !suite.Runs[1].Passed {
		t.Fatalf("the result is %s\n%v", stdout, err)
	}
	run := suite.Runs[1]
	// The nodes of the setup were there all along, and the third nearly so.
	m, hours := run.Measures, run.Seconds/3600
	if m.PeakNodes != 3 || m.PodsThatWaited != 1 || m.PendingWorst < 235 || m.NodeHours < 2.5*hours || m.NodeHours > 3.001*hours || m.Cost < 9*hours || m.CostEstimated {
		t.Errorf("in %.0f s, the measures are %+v", run.Seconds, m)
	}
	for file, want := range map[string]string{
		"all.xml": `name="set-up"`, "out/load/provider.log": "requested by scale", "out/load/kube-scheduler.log": "", "out/load/events.log": "SuccessfulRescale",
		"out/load/config.txt": "bootTime: 4m", "out/load/report.html": "Node-hours", "out/broken/result.json": "wait a bit",
	} {
		content, err := os.ReadFile(filepath.Join(cli.Dir, file))
		must.Succeed(t, errors.Join(err, contains(string(content), want)))
	}
	refuses(t, cli, "need --sandbox", "scenario", "run", "tests", "--speed", "2")
	refuses(t, cli, "no autoscaler would run", "scenario", "compare", "tests/load.yaml", "--vary", "nodeGroups.gpu.max=1,2")
}

func TestTheAutoscalerGoesByTheGroupsOwnOptions(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, "")
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+realAutoscaler(t))
	writeFiles(t, cli.Dir, map[string]string{"cloud.yaml": cloudGroups, "web.yaml": webWithHPA, "s.yaml": trainers + `
steps:
- create 1 train pod
- apply web.yaml
- assert 1 train pod is Running within 2h
- assert group gpu has size 3
- set load of deployment web to 6 cpu
- assert 2 nodes are Ready in zone a within 2h
- assert 2 nodes are Ready in zone b within 2h
- delete 1 train pod
- assert why gives zero-or-max for 3 nodes in group gpu within 2h
- assert 3 gpu nodes for 15m
`})
	stdout := cli.Run(t, "scenario", "run", "s.yaml", "--sandbox", "--speed", "60", "--set", "nodeGroups.gpu.max=3", "--set", "max-node-provision-time=2h",
		"--set", "nodeGroups.gpu.autoscaling={zeroOrMaxNodeScaling: true, scaleDownUnneededTime: 2m}")
	must.Succeed(t, errors.Join(contains(stdout, "Autoscaler: 1."), contains(stdout, "--max-node-provision-time=2h")))
}

func TestKubectlTopShowsAnAnnotatedLoad(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, pools("work")))
	b.Run(t, "scale", "work", "1")
	b.apply(t, deployment("work", "work", 2, "100m", ""))
	b.shell(t, "kubectl annotate deployment work multipass-autoscaler.io/cpu-load=500m")
	b.awaitRunning(t, "work", 2)
	sandboxtest.Eventually(t, func() error {
		if top := b.shell(t, "kubectl top pods 2>&1 || true"); strings.Count(top, " 250m ") != 2 {
			return errors.New(top)
		}
		return nil
	})
}
