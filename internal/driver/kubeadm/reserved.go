package kubeadm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/cpuset"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
)

// kubeletLimits is the part of a KubeletConfiguration that decides what is allocatable.
type kubeletLimits struct {
	KubeReserved   map[string]string `json:"kubeReserved"`
	SystemReserved map[string]string `json:"systemReserved"`
	EvictionHard   map[string]string `json:"evictionHard"`
	MaxPods        int64             `json:"maxPods"`
	PodsPerCore    int64             `json:"podsPerCore"`
	ReservedCPUs   string            `json:"reservedSystemCPUs"`
	// Without this, naming one threshold drops the defaults of the others.
	MergeDefaults bool `json:"mergeDefaultEvictionSettings"`
}

// reservedBy follows a kubelet's settings: the cluster's, then the patches, then the flags.
func reservedBy(shared string, kubeadm config.Kubeadm) (blueprint.Reserved, error) {
	document, err := yaml.ToJSON([]byte(cmp.Or(shared, "{}")))
	if err != nil {
		return blueprint.Reserved{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(kubeadm.KubeletPatches())) {
		if document, err = patch(document, name, kubeadm.Patches[name]); err != nil {
			return blueprint.Reserved{}, fmt.Errorf("kubeadm.patches.%s: %w", name, err)
		}
	}
	var limits kubeletLimits
	if err := json.Unmarshal(document, &limits); err != nil {
		return blueprint.Reserved{}, err
	}
	flagsErr := limits.applyFlags(kubeadm.KubeletArgs)
	reserved, err := limits.reserved()
	return reserved, errors.Join(flagsErr, err)
}

// CheckKubelet refuses settings with which a kubelet would not start, or would offer nothing.
func CheckKubelet(cfg *config.Config, report config.Report) {
	reserved, err := reservedBy("", cfg.Kubeadm)
	if err != nil {
		report("kubeadm", "in the kubelet's settings: %v", err)
		return
	}
	for _, group := range cfg.NodeGroups {
		if _, offer := reserved.Offer(group); offer.Cpu().IsZero() || offer.Memory().IsZero() {
			report(group.Key("cpus"), "the kubelet's reservations leave no CPU or no memory for pods; lower them, or make the nodes larger")
		}
	}
}

// CheckReserved refuses a group's reservation that a real kubelet would not keep to.
func CheckReserved(cfg *config.Config, report config.Report) {
	reserved, err := reservedBy("", cfg.Kubeadm)
	if err != nil {
		return // CheckKubelet reports it.
	}
	for _, group := range cfg.NodeGroups {
		for name, wanted := range group.Reserved {
			key := group.Key("reserved." + string(name))
			if short := reserved.SystemReserved(group)[name]; short.Sign() < 0 {
				wanted.Sub(short)
				report(key, "is less than the kubelet's eviction threshold and kube-reserved keep; use %s or more", &wanted)
			} else if name == corev1.ResourceCPU && reserved.PinsCPUs {
				report(key, "cannot be used where the kubelet's settings name the reserved CPUs; remove one of the two")
			}
		}
	}
}

func patch(document []byte, name, patches string) ([]byte, error) {
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(patches)); ; {
		var next json.RawMessage
		err := documents.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return document, nil
		case err != nil || len(next) == 0:
		case strings.Contains(name, "+json."):
			var operations jsonpatch.Patch
			if operations, err = jsonpatch.DecodePatch(next); err == nil {
				document, err = operations.Apply(document)
			}
		default:
			// On these fields, a strategic merge is a plain one.
			document, err = jsonpatch.MergePatch(document, next)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *kubeletLimits) applyFlags(flags map[string]string) (problems error) {
	for flag, setting := range map[string]*map[string]string{
		"kube-reserved": &l.KubeReserved, "system-reserved": &l.SystemReserved, "eviction-hard": &l.EvictionHard,
	} {
		if value, set := flags[flag]; set {
			*setting = map[string]string{}
			l.MergeDefaults = l.MergeDefaults && flag != "eviction-hard"
			for pair := range strings.SplitSeq(strings.ReplaceAll(value, "<", "="), ",") {
				key, amount, _ := strings.Cut(strings.TrimSpace(pair), "=")
				(*setting)[key] = amount
			}
		}
	}
	for flag, setting := range map[string]*int64{"max-pods": &l.MaxPods, "pods-per-core": &l.PodsPerCore} {
		if value, set := flags[flag]; set {
			var err error
			if *setting, err = strconv.ParseInt(value, 0, 32); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s is %.40q, not a whole number", flag, value))
			}
		}
	}
	if cpus, set := flags["reserved-cpus"]; set {
		l.ReservedCPUs = cpus
	}
	if ignore, _ := strconv.ParseBool(flags["experimental-allocatable-ignore-eviction"]); ignore {
		l.EvictionHard, l.MergeDefaults = map[string]string{}, false
	}
	return problems
}

func (l *kubeletLimits) reserved() (blueprint.Reserved, error) {
	var problems error
	total := func(name string) *resource.Quantity {
		var sum resource.Quantity
		for _, amount := range []string{l.KubeReserved[name], l.SystemReserved[name]} {
			if amount != "" {
				quantity, err := config.ParseQuantity(amount)
				sum.Add(quantity)
				problems = errors.Join(problems, err)
			}
		}
		return &sum
	}
	share := func(name, signal string, byDefault func(int64) int64) func(int64) int64 {
		fixed := total(name).Value()
		if l.EvictionHard != nil && !l.MergeDefaults {
			byDefault = noThreshold
		}
		threshold, err := parseThreshold(l.EvictionHard[signal], byDefault)
		problems = errors.Join(problems, err)
		return func(capacity int64) int64 { return fixed + threshold(capacity) }
	}
	reserved := blueprint.DefaultReserved()
	reserved.MilliCPU = total("cpu").MilliValue()
	reserved.Memory = share("memory", "memory.available", reserved.Memory)
	reserved.Storage = share("ephemeral-storage", "nodefs.available", reserved.Storage)
	if l.MaxPods > 0 {
		reserved.MaxPods = l.MaxPods
	}
	reserved.PodsPerCore, reserved.System, reserved.PinsCPUs = l.PodsPerCore, l.SystemReserved, l.ReservedCPUs != ""
	if l.ReservedCPUs != "" {
		count, err := countCPUs(l.ReservedCPUs)
		reserved.MilliCPU, problems = 1000*count, errors.Join(problems, err)
	}
	return reserved, problems
}

var longCPUNumber = regexp.MustCompile(`\d{5}`)

func countCPUs(list string) (int64, error) {
	// The parser lists every number of a range.
	if len(list) <= 256 && !longCPUNumber.MatchString(list) {
		if cpus, err := cpuset.Parse(list); err == nil {
			return int64(cpus.Size()), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a list of CPUs, such as 0 or 0-1,4", list)
}

func noThreshold(int64) int64 { return 0 }

func parseThreshold(text string, byDefault func(int64) int64) (func(capacity int64) int64, error) {
	if text == "" {
		return byDefault, nil
	}
	if text == "100%" {
		return noThreshold, nil
	}
	if number, relative := strings.CutSuffix(text, "%"); relative {
		// The kubelet rounds like this.
		percent, err := strconv.ParseFloat(number, 32)
		return func(capacity int64) int64 { return int64(float64(capacity) * float64(float32(percent)/100)) }, err
	}
	quantity, err := config.ParseQuantity(text)
	return func(int64) int64 { return quantity.Value() }, err
}
