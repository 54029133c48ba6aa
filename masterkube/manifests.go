package masterkube

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/operation"
)

// Manifests returns what a cluster that up did not make needs: the autoscaler, with its key, and
// the definition of Operations. That is left out, unless forceCRD is set, if it could replace another's.
func (c Cluster) Manifests(ctx context.Context, forceCRD bool) ([]manifest.Object, error) {
	if err := c.Config.Verify(autoscaler.CheckFlags); err != nil {
		return nil, err
	}
	address, err := server.AdvertisedAddress(c.Config, c.Dir)
	if err != nil {
		return nil, err
	}
	authority, err := pki.Open(c.Dir)
	if err != nil {
		return nil, err
	}
	credentials, err := authority.Credentials(pki.Autoscaler)
	if err != nil {
		return nil, err
	}
	version, foreignCRD, err := c.askCluster(ctx)
	if err != nil {
		version, foreignCRD = c.Config.KubernetesVersion, true
		c.Report.Warn(fmt.Sprintf("Could not ask the cluster (%v). This is for Kubernetes %s, and only --crd adds the definition of Operations.", err, version))
	}
	objects, err := autoscalerObjects(c.Config, site{version: version, provider: address}, credentials)
	if err != nil || foreignCRD && !forceCRD {
		return objects, err
	}
	crd, err := manifest.Parse(operation.CRD())
	return append(objects, crd...), err
}

func (c Cluster) askCluster(ctx context.Context) (version string, foreignCRD bool, err error) {
	api, err := c.joinedCluster()
	if err != nil {
		return "", false, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(api)
	if err != nil {
		return "", false, err
	}
	info, err := client.ServerVersion()
	if err != nil {
		return "", false, err
	}
	foreignCRD, err = operation.ForeignCRD(ctx, api)
	return info.GitVersion, foreignCRD, err
}

// joinedCluster returns impatient access to the cluster that the config names for serve.
func (c Cluster) joinedCluster() (*rest.Config, error) {
	if c.Config.Kubeconfig == "" {
		return nil, errors.New("the config sets no kubeconfig")
	}
	api, err := nodes.RESTConfig(c.Config.Kubeconfig, c.Config.Context)
	if err != nil {
		return nil, err
	}
	api.Timeout = c.timeouts().Answer() / 2
	return api, nil
}
