//go:build unix

package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var (
	speeds    = flag.String("speeds", "1,10,30,60", "the speeds at which BenchmarkAnHour runs")
	keepFiles = flag.String("keep", "", "a `directory` for the files and logs of BenchmarkAnHour")
)

const hundredNodes = `
nodeGroups:
- {name: general, zones: [a, b], max: 200, cpus: 8, memory: 32Gi, reserved: {cpu: 100m, memory: 2Gi}, bootTime: 90s}
autoscaler: {defaults: upstream}
`

// busyHour has 100 nodes and 1,000 pods. A quarter of its apps have an HPA, and their load rises and falls. Another quarter are scaled by hand.
func busyHour() map[string]string {
	const apps, replicas = 20, 40
	var workloads, setup, rise, jump, fall strings.Builder
	for _, name := range []string{"logs", "network"} {
		fmt.Fprintf(&workloads, "---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {%s}}\n", name, podsOf(name, "100m"))
	}
	for i := range apps {
		name := fmt.Sprint("app-", i)
		fmt.Fprintf(&workloads, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, %s}}\n", name, replicas, podsOf(name, "850m"))
		switch i % 4 {
		case 0:
			fmt.Fprintf(&workloads, "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %[1]s}, "+
				"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, maxReplicas: 200}}\n", name)
			fmt.Fprintf(&setup, "- set load of deployment %s to 27 cpu\n", name)
			fmt.Fprintf(&rise, "- ramp load of deployment %s to 54 cpu over 10m\n", name)
			fmt.Fprintf(&fall, "- ramp load of deployment %[1]s to 5 cpu over 5m\n", name)
		case 1:
			fmt.Fprintf(&jump, "- wait until %dm\n- scale deployment %s to 55\n", 14+i/4, name)
			fmt.Fprintf(&fall, "- scale deployment %s to 5\n", name)
		}
	}
	return map[string]string{"cloud.yaml": hundredNodes, "apps.yaml": workloads.String(), "hour.yaml": "config: cloud.yaml\n" +
		"setup:\n- scale general-a to 50\n- scale general-b to 50\n- wait until settled\n- apply apps.yaml\n- wait until settled\n" + setup.String() +
		"steps:\n" + rise.String() + jump.String() + "- wait until 25m\n" + fall.String() + "- wait until 1h\n"}
}

func podsOf(app, cpu string) string {
	return fmt.Sprintf("selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, "+
		"spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %s, memory: 1Gi}}}]}}", app, cpu)
}

// BenchmarkAnHour shows how far the measures of a hurried run drift from those at speed 1.
func BenchmarkAnHour(b *testing.B) {
	program := realAutoscaler(b)
	for speed := range strings.SplitSeq(*speeds, ",") {
		b.Run("speed="+speed, func(b *testing.B) {
			cli := newCLI(b, "")
			cli.Env, cli.Dir = append(cli.Env, sandbox.AutoscalerVariable+"="+program), cmp.Or(*keepFiles, cli.Dir)
			writeFiles(b, cli.Dir, busyHour())
			for b.Loop() {
				stdout, err := testbed.Output(cli.Command(b.Context(), "scenario", "run", "hour.yaml", "--sandbox", "--speed", speed, "--artifacts", "speed-"+speed, "-o", "json"))
				var result report.Result
				must.Succeed(b, errors.Join(err, json.Unmarshal([]byte(stdout), &result)))
				b.Log(result.Measures, result.Pace)
				b.ReportMetric(result.Measures.NodeHours, "node-hours")
				b.ReportMetric(result.Measures.PendingMedian, "median-pending-s")
				b.ReportMetric(result.Measures.PendingWorst, "worst-pending-s")
			}
		})
	}
}
