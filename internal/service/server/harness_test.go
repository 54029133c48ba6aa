package server

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"testing"

	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/service/admin"
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

func TestMain(m *testing.M) {
	logging.Setup()
	os.Exit(m.Run())
}

// idleGuests are never reached, as no VM is made.
type idleGuests struct {
	provider.Guests
	provider.Bootstrap
}

func (idleGuests) Recipe(config.NodeGroup) string { return "recipe" }

func (idleGuests) Address(string) string { return "" }

// hungHost is a Multipass that never answers, so the provider never gets to its other methods.
type hungHost struct{ provider.Host }

func (hungHost) Backend(ctx context.Context) (provider.Backend, error) {
	<-ctx.Done()
	return provider.Backend{}, ctx.Err()
}

func (hungHost) List(ctx context.Context) (map[string]lifecycle.Power, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// emptyCluster has no Nodes, and keeps the first events.
type emptyCluster struct {
	provider.Cluster
	events chan provider.Event
}

func (emptyCluster) UID() string { return "uid" }

func (emptyCluster) Version() string { return "1.34.3" }

func (emptyCluster) Kubernetes() kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(&rest.Config{Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }})
}

func (emptyCluster) WatchClaims(context.Context, func(string, *provider.Claim)) error { return nil }

func (emptyCluster) Watch(context.Context, func(string, *corev1.Node)) error { return nil }

func (emptyCluster) Reserved() blueprint.Reserved { return blueprint.DefaultReserved() }

func (emptyCluster) FollowConfigMap(context.Context, string, string, func(map[string]string)) error {
	return nil
}

func (c emptyCluster) Record(event provider.Event) {
	select {
	case c.events <- event:
	default:
	}
}

func options(t testing.TB, configText string) Options {
	t.Helper()
	cfg, err := config.Parse([]byte(configText), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	drivers := provider.Drivers{Connect: func(config.Host) provider.Host { return hungHost{} }, Guests: idleGuests{}, Bootstrap: idleGuests{}}
	return Options{Config: cfg, StateDir: t.TempDir(), Drivers: drivers}
}

const anyPortConfig = "listen: 127.0.0.1:0\n"

// running is a server over the real provider.
type running struct {
	*Server
	events chan provider.Event
	// wait returns once Run and Close have.
	wait func() error
}

func start(t testing.TB, options Options, loops ...Loop) running {
	t.Helper()
	s, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	return run(t, s, loops...)
}

func run(t testing.TB, s *Server, loops ...Loop) running {
	t.Helper()
	cluster := emptyCluster{events: make(chan provider.Event, 10)}
	if err := s.Attach(t.Context(), cluster); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(s.Run(t.Context(), loops...), s.Close()) }()
	r := running{s, cluster.events, sync.OnceValue(func() error { return <-ended })}
	t.Cleanup(func() { _ = r.wait() })
	return r
}

func (r running) stop(t testing.TB) {
	t.Helper()
	r.Shutdown()
	if err := r.wait(); err != nil {
		t.Fatal(err)
	}
}

func (r running) autoscaler(t testing.TB) *grpc.ClientConn {
	t.Helper()
	conn, err := DialAutoscaler(r.options.StateDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r running) admin(t testing.TB) *admin.Client {
	t.Helper()
	client, err := Dial(t.Context(), r.options.StateDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func refresh(t testing.TB, conn *grpc.ClientConn) error {
	_, err := pb.NewCloudProviderClient(conn).Refresh(t.Context(), &pb.RefreshRequest{})
	return err
}

// refreshWith calls as an autoscaler with this cloud config would.
func refreshWith(t *testing.T, c ClientConfig) error {
	t.Helper()
	path := CloudConfigPath(t.TempDir())
	if err := c.write(path); err != nil {
		t.Fatal(err)
	}
	conn, err := connect(path)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	return refresh(t, conn)
}

// occupy listens until the test ends.
func occupy(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}
