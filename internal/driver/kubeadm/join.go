package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
)

// Join implements provider.Machines. It takes one Multipass command, or two on Windows.
func (m *Machines) Join(ctx context.Context, vm string, node provider.Registration, invitation provider.Invitation) error {
	host, _, err := net.SplitHostPort(invitation.Endpoint)
	if err != nil {
		return fmt.Errorf("the API server's endpoint: %w", err)
	}
	configuration, err := json.Marshal(joinConfiguration(vm, node, invitation, m.config))
	if err != nil {
		return err
	}
	files := PatchFiles(m.config.Kubeadm)
	files["join.json"] = string(configuration)
	return m.do(ctx, vm, Script{
		Name: "join", Body: joinScript, Args: m.config.Kubeadm.JoinArgs, Files: files, AwaitsSSH: true, mayStartVM: true,
		Env: map[string]string{"ENDPOINT_HOST": host, "ENDPOINT_ADDRESS": invitation.EndpointAddress},
	})
}

// Reregister implements provider.Machines.
func (m *Machines) Reregister(ctx context.Context, vm string) error {
	return m.do(ctx, vm, Script{Name: "reregister", Body: reregisterScript})
}

type object = map[string]any

func joinConfiguration(vm string, node provider.Registration, invitation provider.Invitation, cfg *config.Config) object {
	settings, timeouts := cfg.Kubeadm, cfg.Multipass.Timeouts
	kubeletArgs := append(KubeletArgs(settings.KubeletArgs),
		Arg{"provider-id", node.ProviderID},
		Arg{"node-labels", labels.Set(node.Labels).String()})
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

// Arg is a flag as kubeadm's configuration spells it.
type Arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// KubeletArgs lists flags in the order of their names.
func KubeletArgs(flags map[string]string) []Arg {
	var args []Arg
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, Arg{name, flags[name]})
	}
	return args
}

// PatchFiles returns the Files of a Script that finds kubeadm's patches in the directory "patches".
func PatchFiles(settings config.Kubeadm) map[string]string {
	files := map[string]string{}
	for name, content := range settings.Patches {
		files["patches/"+name] = content
	}
	return files
}
