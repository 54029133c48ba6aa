package load

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"multipass-autoscaler/internal/base/manifest"
)

//go:embed api.yaml
var apiTemplate string

const availableTimeout = time.Minute

// Cluster is what the server needs of a sandbox.
type Cluster struct {
	Access *rest.Config
	// Identity is the certificate of the API server, which is the only caller. We serve with it too.
	Identity tls.Certificate
	Pods     cache.SharedIndexInformer
	NodeIsUp func(name string) bool
}

// Serve returns once the API server passes requests for metrics on. It serves until ctx ends.
func Serve(ctx context.Context, cluster Cluster) error {
	client, err := metadata.NewForConfig(cluster.Access)
	if err := cmp.Or(err, cluster.Pods.AddIndexers(podIndexers())); err != nil {
		return err
	}
	informers := metadatainformer.NewSharedInformerFactory(client, 0)
	u := usage{pods: cluster.Pods.GetIndexer(), nodeIsUp: cluster.NodeIsUp, workloads: map[string]cache.GenericLister{
		"Deployment":  informers.ForResource(appsv1.SchemeGroupVersion.WithResource("deployments")).Lister(),
		"StatefulSet": informers.ForResource(appsv1.SchemeGroupVersion.WithResource("statefulsets")).Lister(),
	}}
	informers.Start(ctx.Done())
	listener, err := tls.Listen("tcp", "127.0.0.1:0", onlyFor(cluster.Identity))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: u.handler(), ReadHeaderTimeout: availableTimeout}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // It ends only when it is closed.
	return register(ctx, cluster.Access, listener.Addr().(*net.TCPAddr).Port)
}

func onlyFor(identity tls.Certificate) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !state.PeerCertificates[0].Equal(identity.Leaf) {
				return errors.New("the caller is not the API server")
			}
			return nil
		},
	}
}

func register(ctx context.Context, access *rest.Config, port int) error {
	objects, renderErr := manifest.Render(apiTemplate, map[string]any{"Port": port, "Versions": []string{"v1beta1", "v1"}})
	client, clientErr := manifest.NewClient(access)
	kinds, kindsErr := discovery.NewDiscoveryClientForConfig(access)
	if err := cmp.Or(renderErr, clientErr, kindsErr); err != nil {
		return err
	}
	if err := client.Apply(ctx, objects...); err != nil {
		return err
	}
	// Until then, every client's discovery would fail in part.
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, availableTimeout, true, func(context.Context) (bool, error) {
		_, last = kinds.ServerResourcesForGroupVersion(metrics.SchemeGroupVersion.String())
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("serving the metrics API: %w", errors.Join(last, err))
	}
	return nil
}

// handler serves both versions, which have the same fields.
func (u usage) handler() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, answer func(r *http.Request, version string) (any, error)) {
		mux.HandleFunc("GET /apis/"+metrics.GroupName+"/{version}"+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			body, err := answer(r, metrics.GroupName+"/"+r.PathValue("version"))
			if refusal, is := errors.AsType[*apierrors.StatusError](err); is {
				status := refusal.Status()
				status.APIVersion, status.Kind, body = "v1", "Status", &status
				w.WriteHeader(int(status.Code))
			}
			_ = json.NewEncoder(w).Encode(body) // The caller has gone.
		})
	}
	handle("", func(_ *http.Request, version string) (any, error) {
		pods := metav1.APIResource{Name: "pods", Kind: "PodMetrics", Namespaced: true, Verbs: []string{"get", "list"}}
		return metav1.APIResourceList{APIVersion: "v1", Kind: "APIResourceList", GroupVersion: version, APIResources: []metav1.APIResource{pods}}, nil
	})
	handle("/pods", u.answerList)
	handle("/namespaces/{namespace}/pods", u.answerList)
	handle("/namespaces/{namespace}/pods/{name}", u.answerOne)
	return mux
}

func (u usage) answerList(r *http.Request, version string) (any, error) {
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil || r.FormValue("fieldSelector") != "" {
		return nil, apierrors.NewBadRequest("the sandbox's metrics can be selected only by valid labels")
	}
	items := u.list(r.PathValue("namespace"), func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
	return metrics.PodMetricsList{APIVersion: version, Kind: "PodMetricsList", Items: items}, nil
}

func (u usage) answerOne(r *http.Request, version string) (any, error) {
	items := u.list(r.PathValue("namespace"), func(pod *corev1.Pod) bool { return pod.Name == r.PathValue("name") })
	if len(items) == 0 {
		return nil, apierrors.NewNotFound(metrics.Resource("pods"), r.PathValue("name"))
	}
	items[0].APIVersion, items[0].Kind = version, "PodMetrics"
	return items[0], nil
}
