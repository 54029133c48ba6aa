package balancer

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Condition is on each Service that we look after, and says why one has no address.
const Condition = "multipass-autoscaler.io/Address"

// rivalImage matches the images of other load balancers.
var rivalImage = regexp.MustCompile(`metallb|kube-vip|purelb|openelb|loxilb|klipper-lb`)

// sortServices returns, oldest first, the Services that are to have an address, and those that are no longer ours.
func (b *balancer) sortServices(ctx context.Context) (grants []*grant, former []*corev1.Service, err error) {
	for _, item := range b.services.List() {
		service, _ := item.(*corev1.Service)
		ours := meta.FindStatusCondition(service.Status.Conditions, Condition) != nil
		wants := service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil &&
			(ours || len(service.Status.LoadBalancer.Ingress) == 0)
		if wants && b.Enabled {
			if err := b.lookForRival(ctx); err != nil {
				return nil, nil, err
			}
		}
		if wants && b.Enabled && b.rival == "" {
			grants = append(grants, &grant{service: service})
		} else if ours {
			former = append(former, service)
		}
	}
	slices.SortFunc(grants, func(a, b *grant) int {
		return cmp.Or(a.service.CreationTimestamp.Compare(b.service.CreationTimestamp.Time), cmp.Compare(a.service.UID, b.service.UID))
	})
	return grants, former, nil
}

// lookForRival goes by the DaemonSets, as each of the others runs one.
func (b *balancer) lookForRival(ctx context.Context) error {
	if time.Since(b.rivalSeen) < checkInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkInterval)
	defer cancel()
	all, err := b.Client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("looking for another load balancer: %w", err)
	}
	b.rival, b.rivalSeen = "", time.Now()
	for _, set := range all.Items {
		for _, container := range set.Spec.Template.Spec.Containers {
			b.rival = cmp.Or(b.rival, rivalImage.FindString(container.Image))
		}
	}
	return nil
}

// holder is the control plane, unless the Service takes traffic only on the nodes of its pods.
func (b *balancer) holder(g *grant, guests []string) string {
	var fit []string
	if g.service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		fit = slices.DeleteFunc(b.nodesOf(g.service), func(node string) bool { return !slices.Contains(guests, node) })
	}
	switch now := b.holdings.holder(g.address); {
	case len(fit) == 0:
		return guests[0]
	case slices.Contains(fit, now):
		return now
	default:
		return slices.Min(fit)
	}
}

func (b *balancer) nodesOf(service *corev1.Service) (nodes []string) {
	for _, item := range b.slices.List() {
		slice, _ := item.(*discoveryv1.EndpointSlice)
		if slice.Namespace != service.Namespace || slice.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) && endpoint.NodeName != nil {
				nodes = append(nodes, *endpoint.NodeName)
			}
		}
	}
	return nodes
}

func (b *balancer) publish(ctx context.Context, g *grant) error {
	service := g.service.DeepCopy()
	condition := metav1.Condition{Type: Condition, Status: metav1.ConditionFalse, Reason: "Refused", Message: g.refusal}
	service.Status.LoadBalancer.Ingress = nil
	if g.address.IsValid() {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, "Held", g.address.String()
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: g.address.String()}}
	}
	var err error
	if meta.SetStatusCondition(&service.Status.Conditions, condition) || published(g.service) != g.address {
		err = b.updateStatus(ctx, service)
	}
	if err == nil && !g.address.IsValid() {
		return fmt.Errorf("the Service %s/%s: %s", service.Namespace, service.Name, g.refusal)
	}
	return err
}

// withdraw leaves an address that another load balancer has given meanwhile.
func (b *balancer) withdraw(ctx context.Context, service *corev1.Service) error {
	service = service.DeepCopy()
	if meta.FindStatusCondition(service.Status.Conditions, Condition).Message == published(service).String() {
		service.Status.LoadBalancer.Ingress = nil
	}
	meta.RemoveStatusCondition(&service.Status.Conditions, Condition)
	return b.updateStatus(ctx, service)
}

// updateStatus passes over a Service that has changed since we saw it: the change brings another pass.
func (b *balancer) updateStatus(ctx context.Context, service *corev1.Service) error {
	ctx, cancel := context.WithTimeout(ctx, checkInterval)
	defer cancel()
	_, err := b.Client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
