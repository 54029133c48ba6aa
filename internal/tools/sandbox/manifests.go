package sandbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/golang/glog"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/manifest"
)

// applyManifests leaves out what would have the API server call a pod, as none runs here and the calls would all fail.
func applyManifests(ctx context.Context, access *rest.Config, objects []manifest.Object, options Options) error {
	for _, object := range objects {
		if distortion, _ := options.Speed.HPA(object.GetKind(), object.Object, true); distortion != "" {
			fmt.Fprintf(options.Progress, "Warning: for the HPA %q, %s at this speed\n", object.GetName(), distortion)
		}
	}
	client, err := manifest.NewClient(access)
	if err != nil {
		return err
	}
	return client.Apply(ctx, slices.DeleteFunc(objects, func(object manifest.Object) bool {
		callsAPod := slices.Contains([]string{"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}, object.GetKind())
		if callsAPod {
			glog.Warningf("The sandbox leaves out the %s %q of the manifests, as it runs no container that could answer", object.GetKind(), object.GetName())
		}
		return callsAPod
	})...)
}
