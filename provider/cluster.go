package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/provider/blueprint"
)

// Cluster is the Kubernetes cluster that our VMs join. Every change is safe to repeat.
type Cluster interface {
	// UID tells one cluster from another.
	UID() string
	// Version is that of the API server, such as 1.36.8.
	Version() string
	// Watch calls changed with every Node that exists, returns, and then calls it for each change
	// until ctx ends. A deleted Node is nil.
	Watch(ctx context.Context, changed func(name string, node *corev1.Node)) error
	// WatchClaims is Watch for the PersistentVolumes. One that is deleted, unclaimed or not on a Node's disk is nil.
	WatchClaims(ctx context.Context, changed func(volume string, claim *Claim)) error
	// Node asks the API server itself, and returns nil if there is no such Node.
	Node(ctx context.Context, name string) (*corev1.Node, error)
	// EditNode applies edit to the current Node, if there is one. An edit of its capacity changes only its status.
	EditNode(ctx context.Context, name string, edit func(*corev1.Node)) error
	// Drain cordons a Node and evicts its pods. If ctx ends first, the error says what it waits for.
	// With force it deletes them, whatever their disruption budgets say.
	Drain(ctx context.Context, name string, force bool) error
	// DeleteNode succeeds if there is no such Node.
	DeleteNode(ctx context.Context, name string) error
	// Workloads returns what runs on each Node that is not empty. The pods that the label selector
	// ownPods matches, if it is set, count as holding no data.
	Workloads(ctx context.Context, ownPods string) (map[string]Workload, error)
	// DNSAddress returns the address of the cluster's DNS, or "" if there is none to wait for.
	DNSAddress(ctx context.Context) (string, error)

	// Invite issues a short-lived join token for one VM, in place of any earlier one.
	Invite(ctx context.Context, vm string) (Invitation, error)
	// Revoke deletes the VM's join token, if there is one.
	Revoke(ctx context.Context, vm string) error
	// Reserved returns the share of a node that its kubelet keeps from pods.
	Reserved() blueprint.Reserved
}

// Invitation is what kubeadm needs to join.
type Invitation struct {
	// Endpoint is the API server's host:port.
	Endpoint     string
	CACertHashes []string
	Token        Secret
	// Certificate is the kubelet's, with its key, or empty if the kubelet is to ask for one.
	Certificate Secret
}

// Secret is text that must be converted on purpose to be seen.
type Secret string

// String hides the secret from fmt.
func (Secret) String() string { return secret.Mask }

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// Workload is what a Node would lose by being drained. DaemonSet and static pods do not count.
type Workload struct {
	Pods int
	Data []Data
}

// Data is something that would end with its Node.
type Data struct {
	// Holder is a pod's namespace and name, or describes a volume.
	Holder string
	// HostPath is the node's directory, where that is known.
	HostPath string
}

// ClaimPrefix starts the Holder of a volume that belongs to a claim.
const ClaimPrefix = "claim "

// Claim is data that stays on the Nodes that its volume names, with or without a pod.
type Claim struct {
	// Holder is as in Data.
	Holder string
	Nodes  []string
}
