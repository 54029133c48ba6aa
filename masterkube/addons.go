package masterkube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/retry"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/tools/operation"
)

// addOns returns the pod network, unless the user brings one, and metrics-server.
func (c Cluster) addOns(subnets kubeadm.Ranges) ([]manifest.Object, error) {
	metrics, err := manifest.Render(metricsServerTemplate, map[string]any{"Image": metricsServerImage})
	if err != nil || c.Config.CNI == config.CNINone {
		return metrics, err
	}
	flannel, err := manifest.Render(flannelTemplate, map[string]any{
		"Image": flannelImage, "Pods": subnets.Pods, "Endpoint": kubeadm.EndpointName(c.Config), "Bridged": c.Config.Bridged(),
	})
	return append(flannel, metrics...), err
}

func (s *setup) installAddOns(ctx context.Context) (remark string, err error) {
	objects, err := s.addOns(s.record.Ranges)
	if err != nil {
		return "", err
	}
	if err := operation.Install(ctx, s.api); err != nil {
		return "", err
	}
	return fmt.Sprintf("pods in %s, Services in %s", s.record.Ranges.Pods, s.record.Ranges.Services), s.objects.Apply(ctx, objects...)
}

// applyManifests waits for admission webhooks, which may have to wait for a new node.
func (s *setup) applyManifests(ctx context.Context) (remark string, err error) {
	if err := s.noteManifests(); err != nil {
		return "", err
	}
	for _, object := range s.manifests {
		s.Report.Working(object.GetKind() + " " + object.GetName())
		err := retry.For(ctx, s.timeouts().Launch, func(ctx context.Context) error {
			err := s.objects.Apply(ctx, object)
			return retry.HopelessIf(!apierrors.IsServiceUnavailable(err) && !isWebhookDown(err), err)
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d objects", len(s.manifests)), nil
}

// isWebhookDown needs the text, because a misspelt field is an internal error too.
func isWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}
