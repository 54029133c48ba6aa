package grpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

func TestMain(m *testing.M) {
	logging.Setup()
	os.Exit(m.Run())
}

// fakeProvider answers with what a test put in it, and notes each change that it is asked for.
// Tests of the real provider behind these services are in internal/service/server.
type fakeProvider struct {
	Provider
	groups    []provider.Group
	owners    map[string]string
	instances []provider.InstanceState
	template  *corev1.Node
	status    provider.Status
	changes   chan string
}

func newFakeProvider(groups ...config.NodeGroup) *fakeProvider {
	p := &fakeProvider{changes: make(chan string, 1)}
	for _, group := range groups {
		p.groups = append(p.groups, provider.Group{NodeGroup: group})
	}
	return p
}

func (p *fakeProvider) Groups() []provider.Group { return p.groups }

func (p *fakeProvider) Group(name string) (provider.Group, error) {
	for _, group := range p.groups {
		if group.Name == name {
			return group, nil
		}
	}
	return provider.Group{}, provider.ErrUnknownGroup
}

func asCloud(group provider.Group) provider.CloudGroup {
	return provider.CloudGroup{ID: group.Name, Min: group.Min, Max: group.Max, Target: group.Target, Settings: group.NodeGroup}
}

func (p *fakeProvider) CloudGroups() []provider.CloudGroup { return convertAll(p.groups, asCloud) }

func (p *fakeProvider) CloudGroup(id string) (provider.CloudGroup, error) {
	group, err := p.Group(id)
	return asCloud(group), err
}

func (p *fakeProvider) GroupOf(id string) (provider.CloudGroup, bool) {
	group, err := p.CloudGroup(p.owners[id])
	return group, err == nil
}

func (p *fakeProvider) Instances(string) ([]provider.InstanceState, error) { return p.instances, nil }

func (p *fakeProvider) Template(string) (*corev1.Node, error) { return p.template, nil }

func (p *fakeProvider) Status() provider.Status { return p.status }

func (p *fakeProvider) Increase(group string, delta int) error {
	p.changes <- fmt.Sprint("increase ", group, " ", delta)
	return nil
}

func (p *fakeProvider) DecreaseTarget(group string, delta int) error {
	p.changes <- fmt.Sprint("decrease ", group, " ", delta)
	return nil
}

func (p *fakeProvider) DeleteInstances(group string, ids []string) error {
	p.changes <- fmt.Sprint("delete ", group, " ", ids)
	return nil
}

type fakeHost struct{ Host }

func (fakeHost) Address() string    { return "" }
func (fakeHost) MetricsURL() string { return "" }
func (fakeHost) Problems() []string { return nil }

func (fakeHost) AutoscalerRuns() bool { return false }

func (fakeHost) DescribeAutoscaler(context.Context) (string, []string) { return "", nil }

func (fakeHost) Why(context.Context, *adminpb.WhyRequest) (*adminpb.WhyResponse, error) {
	return nil, errors.ErrUnsupported
}

func (fakeHost) Survey(context.Context) ([]*adminpb.Answer, error) { return nil, nil }

// serve returns a mutual TLS connection to the services over a provider.
func serve(t *testing.T, p Provider, id pki.Identity) *grpc.ClientConn {
	t.Helper()
	authority := must(pki.Open(t.TempDir()))
	server := NewServices(p, fakeHost{}).TLSServer(must(authority.ServerTLS()))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	must(authority.Credentials(id))
	transport := credentials.NewTLS(must(pki.ClientTLS(authority.Paths(id))))
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(transport)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// must is for set-up that only a broken machine fails.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
