package kubeadm

import (
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/provider/blueprint"
)

// Cluster implements provider.Cluster on a cluster that kubeadm has made.
type Cluster struct {
	*nodes.Cluster
	api             *rest.Config
	settings        config.Kubeadm
	timeouts        config.Timeouts
	reserved        blueprint.Reserved
	imageRepository string
}

// Connect learns what does not change about a cluster.
func Connect(ctx context.Context, api *rest.Config, settings config.Kubeadm, timeouts config.Timeouts) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.Answer())
	defer cancel()
	cluster, err := nodes.Connect(ctx, api)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Cluster: cluster, api: api, settings: settings, timeouts: timeouts}
	if err := c.readSettings(ctx); err != nil {
		cluster.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) readSettings(ctx context.Context) error {
	stored := map[string]string{}
	for _, name := range []string{"kubelet-config", "kubeadm-config"} {
		found, err := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if nodes.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the cluster's %s: %w", name, err)
		}
		maps.Copy(stored, found.Data)
	}
	var err error
	if c.reserved, err = reservedBy(stored["kubelet"], c.settings); err != nil {
		return fmt.Errorf("working out what kubelets reserve: %w", err)
	}
	var configuration struct{ ImageRepository string }
	err = yaml.Unmarshal([]byte(stored["ClusterConfiguration"]), &configuration)
	c.imageRepository = configuration.ImageRepository
	return err
}

// Reserved returns what the kubelets of our nodes will keep from pods.
func (c *Cluster) Reserved() blueprint.Reserved { return c.reserved }

// ImageRepository is where kubeadm takes its images from, or empty if the cluster does not say.
func (c *Cluster) ImageRepository() string { return c.imageRepository }
