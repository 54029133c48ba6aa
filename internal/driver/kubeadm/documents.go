package kubeadm

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/guest"
)

// Documents returns the documents of kubeadm.config.
func Documents(cfg *config.Config) ([]manifest.Object, error) {
	documents, err := manifest.Parse([]byte(cfg.Kubeadm.Config))
	if err != nil {
		return nil, fmt.Errorf("kubeadm.config: %w", err)
	}
	return documents, nil
}

// ImageRepository is empty unless kubeadm.config moves kubeadm's images. CheckInit reports one that cannot be read.
func ImageRepository(cfg *config.Config) string {
	documents, _ := Documents(cfg)
	return setting(documents, "imageRepository")
}

// initConfiguration is what kubeadm init reads: our documents, with the user's laid over them.
func initConfiguration(cfg *config.Config, vm, address string, subnets Ranges) (string, error) {
	timeouts := cfg.Multipass.Timeouts
	documents, err := manifest.Render(guest.Source(embedded, "manifests/kubeadm.yaml"), map[string]any{
		"Cluster": cfg.Cluster, "Endpoint": EndpointName(cfg), "Name": vm, "Address": address, "Ranges": subnets,
		"KubeletArgs": sortedArgs(cfg.Kubeadm.KubeletArgs),
		"Boot":        timeouts.Boot().String(), "Call": (2 * timeouts.Answer()).String(),
	})
	if err != nil {
		return "", err
	}
	theirs, err := Documents(cfg)
	if err != nil {
		return "", err
	}
	for _, document := range theirs {
		sameKind := func(ours manifest.Object) bool { return ours.GetKind() == document.GetKind() }
		if i := slices.IndexFunc(documents, sameKind); i >= 0 {
			overlay(documents[i].Object, document.Object)
		} else {
			documents = append(documents, document)
		}
	}
	for _, document := range documents {
		if document.GetKind() == "ClusterConfiguration" {
			// In an election, a component that runs once would wait for its own lease after a restart, and exit whenever the host is busy.
			defaultArg(document, "controllerManager", "leader-elect", "false")
			defaultArg(document, "scheduler", "leader-elect", "false")
			// With kubeadm's burst of 30, the controllers take five seconds to start.
			defaultArg(document, "controllerManager", "kube-api-burst", "300")
		}
	}
	var text strings.Builder
	err = manifest.Write(&text, documents)
	return text.String(), err
}

// defaultArg gives a component a flag that the user has not set.
func defaultArg(cluster manifest.Object, component, flag, value string) {
	theirs, _, _ := unstructured.NestedFieldNoCopy(cluster.Object, component, "extraArgs")
	args, isList := theirs.([]any)
	isSet := slices.ContainsFunc(args, func(arg any) bool { fields, _ := arg.(map[string]any); return fields["name"] == flag })
	if !isSet && (isList || theirs == nil) && cluster.GetAPIVersion() == kubeadmAPI {
		overlay(cluster.Object, map[string]any{component: map[string]any{"extraArgs": append(args, map[string]any{"name": flag, "value": value})}})
	}
}

// overlay merges maps, and replaces everything else.
func overlay(base, over map[string]any) {
	for key, value := range over {
		baseMap, baseIsMap := base[key].(map[string]any)
		if overMap, ok := value.(map[string]any); ok && baseIsMap {
			overlay(baseMap, overMap)
		} else {
			base[key] = value
		}
	}
}
