package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
)

// tokenPatience covers the moment that the API server takes to learn of a new token.
const tokenPatience = 10 * time.Second

var errBadToken = errors.New("the API server does not accept the join token")

func (m *machines) Join(ctx context.Context, name string, registration blueprint.Registration, invitation provider.Invitation, _ string) error {
	vm, err := m.running(name)
	if err != nil {
		return err
	}
	if err := m.checkToken(ctx, invitation.Token); err != nil {
		return err
	}
	// The boot ends only here, so that our own steps are a part of its time, and do not add to it.
	select {
	case <-time.After(time.Until(vm.poweredOn.Add(registration.Group.BootTime))):
	case <-ctx.Done():
		return ctx.Err()
	}
	node := m.describe(name, registration)
	if _, err := m.update(name, func(vm *machine) { vm.node = node }); err != nil {
		return err
	}
	return m.startKubelet(ctx, node)
}

func (m *machines) Reregister(ctx context.Context, name string) error {
	vm, err := m.running(name)
	if err != nil {
		return err
	}
	if vm.node == nil {
		return fmt.Errorf("%s has never joined", name)
	}
	return m.startKubelet(ctx, vm.node)
}

func (m *machines) checkToken(ctx context.Context, token provider.Secret) error {
	request := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(token)}}
	deadline := time.Now().Add(tokenPatience)
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		review, err := m.client.AuthenticationV1().TokenReviews().Create(ctx, request, metav1.CreateOptions{})
		switch {
		case err != nil:
			return false, err
		case slices.Contains(review.Status.User.Groups, bootstrapapi.BootstrapDefaultGroup):
			return true, nil
		case time.Now().After(deadline):
			return false, errBadToken
		}
		return false, nil
	})
}

// startKubelet registers the Node unless it is still there, as a real kubelet does.
func (m *machines) startKubelet(ctx context.Context, node *corev1.Node) error {
	err := m.fleet.Register(ctx, node)
	if apierrors.IsAlreadyExists(err) {
		return m.fleet.Resume(ctx, node.Name)
	}
	return err
}

// describe gives the guest all of its VM's memory and disk. A real guest has somewhat less.
func (m *machines) describe(name string, registration blueprint.Registration) *corev1.Node {
	arch := registration.Group.Arch
	labels := map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch}
	maps.Copy(labels, registration.Labels)
	capacity, allocatable := m.reserved.Offer(registration.Group)
	return &corev1.Node{
		Name: name, Labels: labels,
		Spec: corev1.NodeSpec{ProviderID: registration.ProviderID, Taints: registration.Taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatable,
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + m.version, OSImage: "simulated", OperatingSystem: "linux", Architecture: arch,
			},
		},
	}
}
