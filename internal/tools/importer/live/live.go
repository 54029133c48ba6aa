// Package live reads a running cluster, and cannot change it.
package live

import (
	"context"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const requestTimeout = 2 * time.Minute

// Cluster is a connection that only reads.
type Cluster struct {
	// Unread names what the user may not read, or the cluster does not serve.
	Unread []string

	client kubernetes.Interface
	// versions holds, for each kind that was listed, where a watch goes on.
	versions map[string]string
}

// Connect makes no request yet.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	return &Cluster{client: client, versions: map[string]string{}}, err
}

type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, fmt.Errorf("import only reads, and sends no %s request", request.Method)
	}
	return r.next.RoundTrip(request)
}

// source is where the objects of one kind come from.
type source struct {
	kind, resource string
	client         rest.Interface
	required       bool
}

func (c *Cluster) sources() []source {
	core, apps, batch := c.client.CoreV1().RESTClient(), c.client.AppsV1().RESTClient(), c.client.BatchV1().RESTClient()
	return []source{
		{"Node", "nodes", core, true},
		{snapshot.KindPod, "pods", core, true},
		{"Namespace", "namespaces", core, false},
		{snapshot.KindReplicationController, "replicationcontrollers", core, false},
		{snapshot.KindDeployment, "deployments", apps, false},
		{snapshot.KindStatefulSet, "statefulsets", apps, false},
		{snapshot.KindDaemonSet, "daemonsets", apps, false},
		{snapshot.KindReplicaSet, "replicasets", apps, false},
		{snapshot.KindJob, "jobs", batch, false},
		{"CronJob", "cronjobs", batch, false},
		{"PodDisruptionBudget", "poddisruptionbudgets", c.client.PolicyV1().RESTClient(), false},
		{snapshot.KindHPA, "horizontalpodautoscalers", c.client.AutoscalingV2().RESTClient(), false},
		{"PriorityClass", "priorityclasses", c.client.SchedulingV1().RESTClient(), false},
	}
}

func (s source) request(options metav1.ListOptions) *rest.Request {
	return s.client.Get().Resource(s.resource).VersionedParams(&options, scheme.ParameterCodec)
}

// Read adds the cluster's objects.
func (c *Cluster) Read(ctx context.Context, into *snapshot.Snapshot) error {
	for _, source := range c.sources() {
		version, err := source.list(ctx, "", into.Add)
		switch {
		case err == nil:
			c.versions[source.kind] = version
		case !source.required && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
			c.Unread = append(c.Unread, source.resource)
		default:
			return fmt.Errorf("listing %s: %w", source.resource, err)
		}
	}
	// Other ConfigMaps may hold secrets, so these two are asked for by name.
	status, priorities := into.Autoscaler().ConfigMaps()
	for _, ref := range []snapshot.Ref{status, priorities} {
		if err := c.readConfigMap(ctx, ref, into); err != nil {
			return fmt.Errorf("reading the ConfigMap %s: %w", ref, err)
		}
	}
	return nil
}

func (c *Cluster) readConfigMap(ctx context.Context, ref snapshot.Ref, into *snapshot.Snapshot) error {
	configMap := &corev1.ConfigMap{}
	err := c.client.CoreV1().RESTClient().Get().Namespace(ref.Namespace).Resource("configmaps").Name(ref.Name).
		Timeout(requestTimeout).Do(ctx).Into(configMap)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		c.Unread = append(c.Unread, "configmap "+ref.String())
		return nil
	case err != nil:
		return err
	}
	return reduce(ref.Kind, configMap, into.Add)
}

func (s source) list(ctx context.Context, selector string, add func(snapshot.Entry) error) (string, error) {
	var version string
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := s.request(options).Timeout(requestTimeout).Do(ctx).Get()
		if err == nil {
			version, err = meta.NewAccessor().ResourceVersion(page)
		}
		return page, err
	})
	pages.PageBufferSize = 1
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(object runtime.Object) error {
		return reduce(s.kind, object, add)
	})
	if err != nil {
		return "", err
	}
	return version, nil
}

// reduce passes over an object that Reduce refuses, such as a Node whose kubelet has not reported yet: nothing is cut short here.
func reduce(kind string, object runtime.Object, add func(snapshot.Entry) error) error {
	accessor, err := meta.Accessor(object)
	if err != nil {
		return err
	}
	entry, err := snapshot.Reduce(kind, accessor)
	if err != nil {
		entry = snapshot.Other("incomplete " + kind)
	}
	return add(entry)
}
