// Package nodes is the provider's view of any cluster: its Nodes and their pods.
package nodes

import (
	"context"
	"fmt"
	"net"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
)

const dialTimeout = 10 * time.Second

// Cluster is an API server.
type Cluster struct {
	Client  kubernetes.Interface
	uid     string
	version string

	broadcaster record.EventBroadcaster
	recorder    record.EventRecorder
}

// RESTConfig reads one kubeconfig file. It never falls back on the environment or the user's own.
func RESTConfig(kubeconfig, contextName string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if contextName == "" && file.CurrentContext == "" {
		return nil, fmt.Errorf("the kubeconfig %s has no current context; name one", kubeconfig)
	}
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*file, contextName, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig %s: %w", kubeconfig, err)
	}
	restConfig.ContentType = runtime.ContentTypeProtobuf
	restConfig.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// The provider limits its own concurrency, and the API server has its own fairness.
	restConfig.QPS = -1
	restConfig.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return restConfig, nil
}

// Connect learns which cluster it is. The caller must Close.
func Connect(ctx context.Context, restConfig *rest.Config) (*Cluster, error) {
	client, err := kubernetes.NewForConfig(restConfig)
	if err != nil {
		return nil, fmt.Errorf("setting up a client for %s: %w", restConfig.Host, err)
	}
	c := &Cluster{Client: client}
	if err := c.identify(ctx); err != nil {
		return nil, fmt.Errorf("cannot use the cluster at %s: %w; check that it is up, and that the kubeconfig is an admin's", restConfig.Host, err)
	}
	c.startRecording()
	return c, nil
}

func (c *Cluster) identify(ctx context.Context) error {
	system, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	info, err := c.Client.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	release, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return err
	}
	c.uid, c.version = string(system.UID), release.String()
	return nil
}

// UID is that of kube-system.
func (c *Cluster) UID() string { return c.uid }

// Version is the API server's, such as 1.34.3.
func (c *Cluster) Version() string { return c.version }

// Kubernetes returns the Client, for those who know the cluster through an interface.
func (c *Cluster) Kubernetes() kubernetes.Interface { return c.Client }
