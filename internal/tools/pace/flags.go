package pace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ControllerManager returns the flags that hurry its HPA controller.
func (s Speed) ControllerManager() (args []string) {
	if !s.Hurried() {
		return nil
	}
	for name, byDefault := range map[string]time.Duration{
		"sync-period": 15 * time.Second, "downscale-stabilization": 5 * time.Minute,
		"cpu-initialization-period": 5 * time.Minute, "initial-readiness-delay": 30 * time.Second,
	} {
		args = append(args, fmt.Sprintf("--horizontal-pod-autoscaler-%s=%s", name, s.Real(byDefault)))
	}
	return args
}

// SchedulerBackoff is the longest that the scheduler is to put a pod aside, in whole seconds. If that stayed long, the
// pods that have waited most would be the last to get a new node.
func (s Speed) SchedulerBackoff() time.Duration {
	return max(s.Real(10*time.Second).Round(time.Second), time.Second)
}

// Env has Go programs spend memory to save time.
func (s Speed) Env() []string {
	if !s.Hurried() {
		return nil
	}
	return []string{"GOGC=300"}
}

// DrainPause is the least that the autoscaler waits before it tries an eviction again. No flag shortens it.
const DrainPause = 10 * time.Second

// autoscalerWaits are the flags that wait for time to pass. Its other durations limit work, which gets no faster, or
// go with a pause that no flag sets.
var autoscalerWaits = strings.Fields(`
	scan-interval max-node-provision-time max-node-startup-time node-info-cache-expire-time
	initial-node-group-backoff-duration max-node-group-backoff-duration node-group-backoff-reset-timeout
	scale-down-unneeded-time scale-down-unready-time unremovable-node-recheck-timeout node-deletion-candidate-ttl
	scale-down-delay-after-add scale-down-delay-after-delete scale-down-delay-after-failure
	node-delete-delay-after-taint node-deletion-batcher-interval blocking-system-pod-distruption-timeout`)

var defaultInHelp = regexp.MustCompile(`(?m)^\s*--([\w-]+) .*\(default (\S+)\)$`)

// Autoscaler returns a command line that decides as the given one does, but sooner. The output of the
// program's --help has its defaults, whatever its release.
func (s Speed) Autoscaler(args []string, help string) ([]string, error) {
	values := map[string]string{}
	for _, match := range defaultInHelp.FindAllStringSubmatch(help, -1) {
		values[match[1]] = match[2]
	}
	if values["scan-interval"] == "" {
		return nil, errors.New("its --help gives no default for --scan-interval, so its durations cannot be scaled")
	}
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		values[name] = value
	}
	// Of a flag that is given twice, the last counts.
	args = slices.Clone(args)
	for _, name := range autoscalerWaits {
		if wait, err := time.ParseDuration(values[name]); err == nil {
			args = append(args, fmt.Sprintf("--%s=%s", name, s.Real(wait)))
		}
	}
	if delay, err := time.ParseDuration(values["new-pod-scale-up-delay"]); err == nil {
		args = append(args, "--new-pod-scale-up-delay="+s.age(delay).String())
	}
	for _, name := range []string{"kube-client-qps", "kube-client-burst"} {
		if rate, err := strconv.ParseFloat(values[name], 64); err == nil {
			args = append(args, fmt.Sprintf("--%s=%.0f", name, math.Ceil(rate*float64(s))))
		}
	}
	// Unless it is to bypass some scheduler, it holds new pods back for two real seconds. That must be one that it allows.
	const unused = "none.multipass-autoscaler.io"
	if values["allowed-scheduler-names"] != "" {
		args = append(args, "--allowed-scheduler-names="+unused)
	}
	return append(args, "--bypassed-scheduler-names="+unused), nil
}
