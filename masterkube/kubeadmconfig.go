package masterkube

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/kubeadm"
)

// userDocuments returns the documents of kubeadm.config.
func userDocuments(cfg *config.Config) ([]manifest.Object, error) {
	documents, err := manifest.Parse([]byte(cfg.Kubeadm.Config))
	if err != nil {
		return nil, fmt.Errorf("kubeadm.config: %w", err)
	}
	return documents, nil
}

// imageRepository is empty unless the documents move kubeadm's images.
func imageRepository(documents []manifest.Object) (repository string) {
	for _, document := range documents {
		own, _, _ := unstructured.NestedString(document.Object, "imageRepository")
		repository = cmp.Or(own, repository)
	}
	return repository
}

// chooseRanges takes the ranges that kubeadm.config sets, and picks the others.
func chooseRanges(documents []manifest.Object, guest netip.Prefix, host []netip.Prefix) (ranges, error) {
	var picked ranges
	for _, document := range documents {
		pods, _, _ := unstructured.NestedString(document.Object, "networking", "podSubnet")
		services, _, _ := unstructured.NestedString(document.Object, "networking", "serviceSubnet")
		picked = ranges{cmp.Or(pods, picked.Pods), cmp.Or(services, picked.Services)}
	}
	taken := append(slices.Clone(host), guest)
	if own, err := netip.ParsePrefix(cmp.Or(picked.Pods, picked.Services)); err == nil {
		taken = append(taken, own)
	}
	free := pickRanges(taken)
	picked = ranges{cmp.Or(picked.Pods, free.Pods), cmp.Or(picked.Services, free.Services)}
	const advice = "set networking.podSubnet and networking.serviceSubnet in a ClusterConfiguration under kubeadm.config"
	if picked.Pods == "" || picked.Services == "" {
		return ranges{}, fmt.Errorf("the usual pod and Service ranges all overlap networks of this host; %s", advice)
	}
	for _, text := range []string{picked.Pods, picked.Services} {
		if subnet, err := netip.ParsePrefix(text); err != nil || subnet.Overlaps(guest) {
			return ranges{}, fmt.Errorf("%q is not one range apart from the Multipass subnet %s; %s", text, guest.Masked(), advice)
		}
	}
	return picked, nil
}

// kubeadmConfig is what kubeadm init reads: our documents, with the user's laid over them.
func (c Cluster) kubeadmConfig(vm string, address netip.Addr, subnets ranges) (string, error) {
	documents, err := render(kubeadmTemplate, map[string]any{
		"Cluster": c.Config.Cluster, "Endpoint": c.endpoint(), "Name": vm, "Address": address, "Ranges": subnets,
		"KubeletArgs": kubeadm.KubeletArgs(c.Config.Kubeadm.KubeletArgs),
		"Boot":        c.timeouts().Boot().String(), "Call": (2 * c.timeouts().Answer()).String(),
	})
	if err != nil {
		return "", err
	}
	theirs, err := userDocuments(c.Config)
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
			electNoLeader(document, "controllerManager")
			electNoLeader(document, "scheduler")
		}
	}
	var text strings.Builder
	err = manifest.Write(&text, documents)
	return text.String(), err
}

// electNoLeader is for a component that runs once. In an election it would wait for its own lease after a
// restart, and exit whenever the host is busy.
func electNoLeader(cluster manifest.Object, component string) {
	const flag = "leader-elect"
	theirs, _, _ := unstructured.NestedFieldNoCopy(cluster.Object, component, "extraArgs")
	args, isList := theirs.([]any)
	isSet := slices.ContainsFunc(args, func(arg any) bool { fields, _ := arg.(map[string]any); return fields["name"] == flag })
	if !isSet && (isList || theirs == nil) && cluster.GetAPIVersion() == kubeadmAPI {
		overlay(cluster.Object, map[string]any{component: map[string]any{"extraArgs": append(args, map[string]any{"name": flag, "value": "false"})}})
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
