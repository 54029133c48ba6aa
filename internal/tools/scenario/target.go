package scenario

import (
	"cmp"
	"context"
	"errors"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/proto/externalgrpc"
)

// Target is the cluster that a scenario runs against.
type Target struct {
	access    *rest.Config
	stateDir  string
	isSandbox bool
	// endsWithRun marks a cluster on which nothing needs to be undone.
	endsWithRun bool
	// sandbox is set for one that waits to begin until the setup is done.
	sandbox  *sandbox.Sandbox
	client   kubernetes.Interface
	metadata metadata.Interface
	objects  *manifest.Client
	// admin and cloudProvider are nil unless a provider runs for this cluster.
	admin         *admin.Client
	cloudProvider externalgrpc.CloudProviderClient
}

func newTarget(access *rest.Config) (*Target, error) {
	client, clientErr := kubernetes.NewForConfig(access)
	lister, listerErr := metadata.NewForConfig(access)
	objects, objectsErr := manifest.NewClient(access)
	return &Target{access: access, client: client, metadata: lister, objects: objects}, cmp.Or(clientErr, listerErr, objectsErr)
}

// identify returns the UID of kube-system, which tells a cluster from an earlier one at the same address.
func (t *Target) identify(ctx context.Context) (string, error) {
	system, err := t.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return t.access.Host, nil
	} else if err != nil {
		return "", err
	}
	return string(system.UID), nil
}

// begin returns the footprint of a new run, which the caller must undo.
func (t *Target) begin(ctx context.Context, by owner, name, journalDir string, progress io.Writer) (footprint, error) {
	cluster, err := t.identify(ctx)
	if err != nil {
		return footprint{}, err
	}
	j, err := startJournal(journalDir, heading{Run: cmp.Or(by.Value, newID()), Cluster: cluster, Host: t.access.Host, Scenario: name, StateDir: t.stateDir})
	return footprint{Target: t, owner: by, journal: j, progress: progress}, err
}

// WithCluster calls use with a cluster, and with its provider if one runs in stateDir, which may be "".
func WithCluster(ctx context.Context, access *rest.Config, stateDir string, use func(*Target) error) error {
	t, err := newTarget(access)
	if err != nil {
		return err
	}
	if stateDir == "" {
		return use(t)
	}
	t.admin, err = server.Dial(ctx, stateDir)
	if errors.Is(err, server.ErrNotRunning) {
		return use(t)
	}
	if err != nil {
		return err
	}
	defer t.admin.Close()
	connection, err := server.DialAutoscaler(stateDir)
	if err != nil {
		return err
	}
	defer connection.Close()
	t.cloudProvider = externalgrpc.NewCloudProviderClient(connection)
	t.stateDir, t.isSandbox = stateDir, statedir.IsSandbox(stateDir)
	return use(t)
}
