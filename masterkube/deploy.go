package masterkube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/golang/glog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/base/retry"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/masterkube/progress"
)

const renewalRetryInterval = time.Minute

// autoscalerServer is the provider's side of the autoscaler's connection.
type autoscalerServer interface {
	AutoscalerCredentials() (credentials pki.Credentials, renewed <-chan struct{})
	WaitForRefresh(ctx context.Context, after time.Time) error
}

// deployedAutoscaler is the autoscaler in the cluster.
type deployedAutoscaler struct {
	config  *config.Config
	site    site
	server  autoscalerServer
	client  kubernetes.Interface
	objects *manifest.Client

	// renewed is closed once the cluster's copy of the credentials is out of date.
	renewed <-chan struct{}
}

func (s *setup) deployAutoscaler(ctx context.Context) (remark string, err error) {
	address, err := s.providerAddress()
	if err != nil {
		return "", err
	}
	s.record.Autoscaler = true
	if err := s.save(); err != nil {
		return "", err
	}
	deployed := &deployedAutoscaler{
		config: s.Config, site: site{s.nodes.Version(), address, kubeadm.EndpointName(s.Config)}, server: s.server, client: s.client, objects: s.objects,
	}
	if err := deployed.startOrRestore(ctx, s.patience(), s.Report); err != nil {
		return "", err
	}
	s.autoscaler = deployed
	return "it has called " + address, nil
}

// patience is how long an autoscaler from before gets to call. One that has long been calling in vain waits
// minutes between tries, so a new one is quicker. After a boot it is starting anyway, and a new one is slower.
func (s *setup) patience() time.Duration {
	if s.justBooted {
		return s.timeouts().Step()
	}
	return s.timeouts().Answer() / 3
}

func (s *setup) removeAutoscaler(ctx context.Context) (remark string, err error) {
	objects, err := autoscalerObjects(s.Config, site{version: s.nodes.Version()}, pki.Credentials{})
	if err != nil {
		return "", err
	}
	if err := s.objects.Delete(ctx, objects...); err != nil {
		return "", err
	}
	s.record.Autoscaler = false
	return "", s.save()
}

func (a *deployedAutoscaler) apply(ctx context.Context) error {
	credentials, renewed := a.server.AutoscalerCredentials()
	objects, err := autoscalerObjects(a.config, a.site, credentials)
	if err != nil {
		return err
	}
	if err := a.objects.Apply(ctx, objects...); err != nil {
		return err
	}
	a.renewed = renewed
	return nil
}

// startOrRestore puts back the pod from before if the new one does not work, as with a flag that its release lacks.
func (a *deployedAutoscaler) startOrRestore(ctx context.Context, patience time.Duration, report progress.Reporter) error {
	deployments := a.client.AppsV1().Deployments(metav1.NamespaceSystem)
	before, missing := deployments.Get(ctx, autoscalerName, metav1.GetOptions{})
	err := a.start(ctx, patience, report)
	if err == nil || missing != nil || ctx.Err() != nil {
		return err
	}
	spec, failure := runtime.DefaultUnstructuredConverter.ToUnstructured(&before.Spec)
	if failure == nil {
		failure = a.objects.Apply(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec,
			"metadata": map[string]any{"name": before.Name, "namespace": before.Namespace},
		}})
	}
	if failure != nil {
		return errors.Join(err, fmt.Errorf("putting the earlier autoscaler back: %w", failure))
	}
	return fmt.Errorf("%w\nThe autoscaler has its earlier flags and image back", err)
}

// start returns once the autoscaler, as it is configured now, has called Refresh. It replaces a pod
// from before that has not called within the patience.
func (a *deployedAutoscaler) start(ctx context.Context, patience time.Duration, report progress.Reporter) error {
	timeouts := a.config.Multipass.Timeouts
	old, err := a.pods(ctx)
	if err != nil {
		return err
	}
	if err := a.apply(ctx); err != nil {
		return err
	}
	if err := retry.For(ctx, timeouts.Boot(), a.rolledOut); err != nil {
		return fmt.Errorf("replacing the autoscaler's pod: %w", err)
	}
	since := time.Now()
	if len(old) > 0 && !a.calls(ctx, since, patience) {
		if err := a.deletePods(ctx, old); err != nil {
			return err
		}
	}
	return retry.For(ctx, timeouts.Launch, func(ctx context.Context) error {
		if a.calls(ctx, since, time.Second) {
			return nil
		}
		state, err := a.explainSilence(ctx, old)
		report.Working(state)
		return err
	})
}

func (a *deployedAutoscaler) calls(ctx context.Context, since time.Time, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return a.server.WaitForRefresh(ctx, since) == nil
}

// rolledOut succeeds once no pod of an earlier configuration is left to call us.
func (a *deployedAutoscaler) rolledOut(ctx context.Context) error {
	deployment, err := a.client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, autoscalerName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if status := deployment.Status; status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas == 0 {
		return errors.New("there is no new one yet; see `kubectl -n kube-system describe deployment cluster-autoscaler`")
	}
	return nil
}

// followRenewals replaces the pod whenever its certificate is renewed, until the context ends.
func (a *deployedAutoscaler) followRenewals(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.renewed:
		}
		if err := a.apply(ctx); err != nil {
			glog.Warningf("The autoscaler has yet to get its new certificate: %v", err)
			select {
			case <-ctx.Done():
				return
			case <-time.After(renewalRetryInterval):
			}
		}
	}
}
