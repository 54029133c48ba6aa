package pace

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	yaml "sigs.k8s.io/yaml"

	"multipass-autoscaler/test/must"
)

func TestTheAutoscalersWaitsShrinkAndItsLimitsOnWorkDoNot(t *testing.T) {
	const help = `
      --scan-interval duration              How often it looks (default 10s)
      --scale-down-unneeded-time duration   How long (default 10m0s)
      --max-binpacking-time duration        At most (default 5m0s)
      --kube-client-qps float               Calls (default 5)
`
	got, err := Speed(10).Autoscaler([]string{"--scale-down-unneeded-time=1m", "--new-pod-scale-up-delay=20s"}, help)
	want := []string{"--scan-interval=1s", "--scale-down-unneeded-time=6s", "--new-pod-scale-up-delay=2.5s", "--kube-client-qps=50"}
	if err != nil || !slices.Equal(got[2:len(got)-1], want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Speed(10).Autoscaler(nil, "no such flag: --help"); err == nil {
		t.Error("a program whose defaults are not known would run in real time")
	}
}

func TestAnHPAsWindowsShrinkAndRoundingIsReported(t *testing.T) {
	parse := func(text string) (object map[string]any) {
		must.Succeed(t, yaml.Unmarshal([]byte(text), &object))
		return object
	}
	const written = "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 600, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}}"
	hpa := parse(written)
	if _, shortened := Speed(5).HPA("ScaledObject", hpa, true); shortened {
		t.Error("another kind is shortened")
	}
	if distortion, shortened := Speed(5).HPA("HorizontalPodAutoscaler", hpa, true); distortion != "" || !shortened {
		t.Errorf("got %q, %t", distortion, shortened)
	}
	text, err := yaml.Marshal(hpa)
	must.Succeed(t, err)
	want := parse(`spec: {behavior: {
  scaleDown: {stabilizationWindowSeconds: 120, policies: [{type: Pods, value: 1, periodSeconds: 12}]},
  scaleUp: {policies: [{type: Pods, value: 4, periodSeconds: 3}, {type: Percent, value: 100, periodSeconds: 3}]}}}`)
	if diff := cmp.Diff(want, parse(string(text))); diff != "" {
		t.Error(diff)
	}
	if got, _ := Speed(60).HPA("HorizontalPodAutoscaler", parse(written), true); got != "its periodSeconds of 15s acts as 1m0s" {
		t.Errorf("got %q", got)
	}
}
