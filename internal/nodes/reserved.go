package nodes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/provider"
)

// kubeletLimits is the part of a KubeletConfiguration that decides what is allocatable.
type kubeletLimits struct {
	KubeReserved   map[string]string `json:"kubeReserved"`
	SystemReserved map[string]string `json:"systemReserved"`
	EvictionHard   map[string]string `json:"evictionHard"`
	MaxPods        int64             `json:"maxPods"`
}

// Reserved returns what the kubelets of our nodes will keep from pods.
func (c *Cluster) Reserved() provider.Reserved { return c.reserved }

func (c *Cluster) readReserved(ctx context.Context) (provider.Reserved, error) {
	shared, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubelet-config", metav1.GetOptions{})
	if ignoreNotFound(err) != nil {
		return provider.Reserved{}, fmt.Errorf("reading the cluster's kubelet configuration: %w", err)
	}
	reserved, err := reservedBy(shared.Data["kubelet"], c.options.Kubeadm)
	if err != nil {
		return provider.Reserved{}, fmt.Errorf("working out what kubelets reserve: %w", err)
	}
	return reserved, nil
}

// reservedBy follows a kubelet's settings: the cluster's, then the patches, then the flags.
func reservedBy(shared string, kubeadm config.Kubeadm) (provider.Reserved, error) {
	document, err := yaml.ToJSON([]byte(cmp.Or(shared, "{}")))
	if err != nil {
		return provider.Reserved{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(kubeadm.Patches)) {
		if strings.HasPrefix(name, "kubeletconfiguration") {
			if document, err = patch(document, name, kubeadm.Patches[name]); err != nil {
				return provider.Reserved{}, fmt.Errorf("kubeadm.patches.%s: %w", name, err)
			}
		}
	}
	var limits kubeletLimits
	if err := json.Unmarshal(document, &limits); err != nil {
		return provider.Reserved{}, err
	}
	limits.applyFlags(kubeadm.KubeletArgs)
	return limits.reserved()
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

func (l *kubeletLimits) applyFlags(flags map[string]string) {
	for flag, setting := range map[string]*map[string]string{
		"kube-reserved": &l.KubeReserved, "system-reserved": &l.SystemReserved, "eviction-hard": &l.EvictionHard,
	} {
		if value, set := flags[flag]; set {
			*setting = map[string]string{}
			for pair := range strings.SplitSeq(strings.ReplaceAll(value, "<", "="), ",") {
				key, amount, _ := strings.Cut(strings.TrimSpace(pair), "=")
				(*setting)[key] = amount
			}
		}
	}
	if pods, err := strconv.ParseInt(flags["max-pods"], 10, 64); err == nil {
		l.MaxPods = pods
	}
}

func (l *kubeletLimits) reserved() (provider.Reserved, error) {
	var problems error
	total := func(name string) *resource.Quantity {
		var sum resource.Quantity
		for _, amount := range []string{l.KubeReserved[name], l.SystemReserved[name]} {
			if amount != "" {
				quantity, err := resource.ParseQuantity(amount)
				sum.Add(quantity)
				problems = errors.Join(problems, err)
			}
		}
		return &sum
	}
	// A threshold that is not named keeps its default here. The kubelet may drop it, and so offer more.
	share := func(name, signal string, byDefault func(int64) int64) func(int64) int64 {
		fixed := total(name).Value()
		threshold, err := parseThreshold(l.EvictionHard[signal], byDefault)
		problems = errors.Join(problems, err)
		return func(capacity int64) int64 { return fixed + threshold(capacity) }
	}
	reserved := provider.DefaultReserved()
	reserved.MilliCPU = total("cpu").MilliValue()
	reserved.Memory = share("memory", "memory.available", reserved.Memory)
	reserved.Storage = share("ephemeral-storage", "nodefs.available", reserved.Storage)
	if l.MaxPods > 0 {
		reserved.MaxPods = l.MaxPods
	}
	return reserved, problems
}

func parseThreshold(text string, byDefault func(int64) int64) (func(capacity int64) int64, error) {
	if text == "" {
		return byDefault, nil
	}
	if number, relative := strings.CutSuffix(text, "%"); relative {
		percent, err := strconv.ParseFloat(number, 64)
		return func(capacity int64) int64 { return int64(math.Ceil(float64(capacity) * percent / 100)) }, err
	}
	quantity, err := resource.ParseQuantity(text)
	return func(int64) int64 { return quantity.Value() }, err
}
