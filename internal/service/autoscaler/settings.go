package autoscaler

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Never is a timeout that does not end.
const Never time.Duration = math.MaxInt64

// Settings are the flags that decide whether a node is added or removed.
type Settings struct {
	Minor uint
	// Guessed is set if the command line, or a value in it, is not known.
	Guessed bool

	Address                    string
	Namespace, StatusConfigMap string
	ScanInterval               time.Duration

	Expander                     string
	BypassedSchedulers           []string
	PriorityCutoff               int32
	NewPodDelay                  time.Duration
	MaxNodes                     int
	Cores, MemoryGiB             Range
	FirstBackoff, LongestBackoff time.Duration

	ScaleDown, ScaleDownUnready                 bool
	Threshold, GPUThreshold                     float64
	IgnoreDaemonSets, IgnoreMirrorPods          bool
	UnneededTime, UnreadyTime, Recheck          time.Duration
	DelayAfterAdd, DelayAfterDelete             time.Duration
	DelayByGroup                                bool
	SparesSystemPods, SparesLocal, SparesCustom bool
	SystemPodTimeout                            time.Duration
	MinReplicas                                 int
}

// Range is the value of --cores-total or --memory-total.
type Range struct{ Min, Max int64 }

func (r *Range) String() string { return fmt.Sprintf("%d:%d", r.Min, r.Max) }

// Type is for pflag.
func (*Range) Type() string { return "MIN:MAX" }

// Set is for pflag.
func (r *Range) Set(value string) error {
	_, err := fmt.Sscanf(value, "%d:%d", &r.Min, &r.Max)
	return err
}

// ReadSettings reads a command line over the defaults of a minor release.
func ReadSettings(args []string, minor uint) Settings {
	s := Settings{Minor: minor, Cores: Range{Max: math.MaxInt32}, MemoryGiB: Range{Max: math.MaxInt32}}
	expander, systemPodTimeout := "least-waste", time.Hour
	if minor < 33 {
		expander, systemPodTimeout = "random", Never
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.StringVar(&s.Address, "address", ":8085", "")
	flags.StringVar(&s.Namespace, "namespace", metav1.NamespaceSystem, "")
	flags.StringVar(&s.StatusConfigMap, "status-config-map-name", "cluster-autoscaler-status", "")
	flags.DurationVar(&s.ScanInterval, "scan-interval", 10*time.Second, "")
	flags.StringVar(&s.Expander, "expander", expander, "")
	flags.StringSliceVar(&s.BypassedSchedulers, "bypassed-scheduler-names", nil, "")
	flags.Int32Var(&s.PriorityCutoff, "expendable-pods-priority-cutoff", -10, "")
	flags.DurationVar(&s.NewPodDelay, "new-pod-scale-up-delay", 0, "")
	flags.IntVar(&s.MaxNodes, "max-nodes-total", 0, "")
	flags.Var(&s.Cores, "cores-total", "")
	flags.Var(&s.MemoryGiB, "memory-total", "")
	flags.DurationVar(&s.FirstBackoff, "initial-node-group-backoff-duration", 5*time.Minute, "")
	flags.DurationVar(&s.LongestBackoff, "max-node-group-backoff-duration", 30*time.Minute, "")
	flags.BoolVar(&s.ScaleDown, "scale-down-enabled", true, "")
	flags.BoolVar(&s.ScaleDownUnready, "scale-down-unready-enabled", true, "")
	flags.Float64Var(&s.Threshold, "scale-down-utilization-threshold", 0.5, "")
	flags.Float64Var(&s.GPUThreshold, "scale-down-gpu-utilization-threshold", 0.5, "")
	flags.BoolVar(&s.IgnoreDaemonSets, "ignore-daemonsets-utilization", false, "")
	flags.BoolVar(&s.IgnoreMirrorPods, "ignore-mirror-pods-utilization", false, "")
	flags.DurationVar(&s.UnneededTime, "scale-down-unneeded-time", 10*time.Minute, "")
	flags.DurationVar(&s.UnreadyTime, "scale-down-unready-time", 20*time.Minute, "")
	flags.DurationVar(&s.Recheck, "unremovable-node-recheck-timeout", 5*time.Minute, "")
	flags.DurationVar(&s.DelayAfterAdd, "scale-down-delay-after-add", 10*time.Minute, "")
	flags.DurationVar(&s.DelayAfterDelete, "scale-down-delay-after-delete", 0, "")
	flags.BoolVar(&s.DelayByGroup, "scale-down-delay-type-local", false, "")
	flags.BoolVar(&s.SparesSystemPods, "skip-nodes-with-system-pods", true, "")
	flags.BoolVar(&s.SparesLocal, "skip-nodes-with-local-storage", true, "")
	flags.BoolVar(&s.SparesCustom, "skip-nodes-with-custom-controller-pods", true, "")
	flags.DurationVar(&s.SystemPodTimeout, "blocking-system-pod-distruption-timeout", systemPodTimeout, "")
	flags.IntVar(&s.MinReplicas, "min-replica-count", 0, "")
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		// One such as $(LIMIT) is filled in by the kubelet.
		if before := flag.Value.String(); flag.Value.Set(value) != nil {
			s.Guessed = true
			return flag.Value.Set(before)
		}
		return nil
	})
	s.Guessed = s.Guessed || err != nil
	return s
}

// Find returns the first pod that runs an autoscaler for this provider, and its container. Both are nil if none does.
func Find(pods []corev1.Pod) (*corev1.Pod, *corev1.Container) {
	for i := range pods {
		if container := containerIn(&pods[i]); container != nil {
			return &pods[i], container
		}
	}
	return nil, nil
}

func containerIn(pod *corev1.Pod) *corev1.Container {
	if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return nil
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		for _, words := range [][]string{container.Command, container.Args} {
			if slices.Contains(words, "--cloud-provider="+cloudProvider) || slices.Contains(words, "--cloud-provider") && slices.Contains(words, cloudProvider) {
				return container
			}
		}
	}
	return nil
}
