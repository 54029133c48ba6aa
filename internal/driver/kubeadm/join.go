package kubeadm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
)

// Prime implements provider.Bootstrap.
func (b *Bootstrap) Prime(ctx context.Context, vm string) error {
	return b.do(ctx, vm, script("prime"))
}

// Join implements provider.Bootstrap.
func (b *Bootstrap) Join(ctx context.Context, vm string, node blueprint.Registration, invitation provider.Invitation, endpoint string) error {
	host, _, err := net.SplitHostPort(invitation.Endpoint)
	if err != nil {
		return fmt.Errorf("the API server's endpoint: %w", err)
	}
	configuration, err := json.Marshal(joinConfiguration(vm, node, invitation, b.Config))
	if err != nil {
		return err
	}
	join := script("join")
	join.Args, join.AwaitsSSH = b.Config.Kubeadm.JoinArgs, true
	join.Env = map[string]string{"NODE": vm, "ENDPOINT_HOST": host, "ENDPOINT_ADDRESS": endpoint, "HUGE_PAGES": hugePages(node.Group.Resources)}
	join.Files["entropy"], join.Files["kubelet.pem"] = rand.Text()+rand.Text(), string(invitation.Certificate)
	join.Files["join.json"] = string(configuration)
	addPatches(join, b.Config.Kubeadm)
	addRegistries(join, b.Config)
	return b.do(ctx, vm, join)
}

func hugePages(resources config.Resources) string {
	var pools []string
	for name, amount := range resources {
		if size := config.PageSize(name); size > 0 && !amount.IsZero() {
			pools = append(pools, fmt.Sprintf("%d:%d", size/config.KiB, amount.Value()/int64(size)))
		}
	}
	return strings.Join(pools, " ")
}

// Reregister implements provider.Bootstrap.
func (b *Bootstrap) Reregister(ctx context.Context, vm string) error {
	return b.do(ctx, vm, script("reregister"))
}

type object = map[string]any

func joinConfiguration(vm string, node blueprint.Registration, invitation provider.Invitation, cfg *config.Config) object {
	settings, timeouts := cfg.Kubeadm, cfg.Multipass.Timeouts
	kubeletArgs := append(sortedArgs(labels.Merge(settings.KubeletArgs, node.KubeletArgs)),
		arg{"provider-id", node.ProviderID},
		arg{"node-labels", labels.Set(node.Labels).String()})
	configuration := object{
		"apiVersion": "kubeadm.k8s.io/v1beta4",
		"kind":       "JoinConfiguration",
		"discovery": object{"bootstrapToken": object{
			"apiServerEndpoint": invitation.Endpoint,
			"token":             string(invitation.Token),
			"caCertHashes":      invitation.CACertHashes,
		}},
		"nodeRegistration": object{
			"name":             vm,
			"criSocket":        "unix:///run/containerd/containerd.sock",
			"taints":           append([]corev1.Taint{}, node.Taints...),
			"kubeletExtraArgs": kubeletArgs,
		},
		"timeouts": object{
			// By default kubeadm spends five silent minutes on a wrong token or address.
			"discovery":          (2 * timeouts.Answer()).String(),
			"kubernetesAPICall":  (2 * timeouts.Answer()).String(),
			"kubeletHealthCheck": timeouts.Step().String(),
			"tlsBootstrap":       timeouts.Boot().String(),
		},
	}
	if len(settings.Patches) > 0 {
		configuration["patches"] = object{"directory": "patches"}
	}
	return configuration
}

// arg is a flag as kubeadm's configuration spells it.
type arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// sortedArgs lists flags in the order of their names.
func sortedArgs(flags map[string]string) []arg {
	var args []arg
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, arg{name, flags[name]})
	}
	return args
}

func addPatches(script guest.Script, settings config.Kubeadm) {
	for name, content := range settings.Patches {
		script.Files["patches/"+name] = content
	}
}
