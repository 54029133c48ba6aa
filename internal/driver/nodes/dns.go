package nodes

import (
	"context"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const dnsService = "kube-dns"

// DNSAddress is empty unless a DNS pod exists. Where none does, it may be waiting for the very node that asks.
func (c *Cluster) DNSAddress(ctx context.Context) (string, error) {
	backends, err := c.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceSystem).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + dnsService})
	if err != nil || !slices.ContainsFunc(backends.Items, func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) > 0 }) {
		return "", err
	}
	service, err := c.Client.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, dnsService, metav1.GetOptions{})
	if err != nil {
		return "", IgnoreNotFound(err)
	}
	return service.Spec.ClusterIP, nil
}
