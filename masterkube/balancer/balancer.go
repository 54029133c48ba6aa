// Package balancer gives each Service of the type LoadBalancer an address on the VMs' network.
//
// A guest answers for the address, and its kube-proxy does the rest. Multipass's DHCP server owns the whole
// network, so an address is checked before it is taken and for as long as it is held, and yielded to any VM that has it.
package balancer

import (
	"context"
	"errors"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const (
	// checkInterval is how long a Service can be without an address that it has had to yield.
	checkInterval = 15 * time.Second
	retryInterval = 2 * time.Second
)

// Network is the guests, as far as addresses go.
type Network interface {
	// Subnet returns that of the control plane.
	Subnet(ctx context.Context) (netip.Prefix, error)
	// Reserved returns the addresses of our own VMs, those that are stopped too.
	Reserved() []netip.Addr
	// Guests names the VMs that can be reached and may hold addresses, the control plane first. It is empty without that.
	Guests() []string
	// Hold has a guest answer for these addresses and no others. It leaves out, and returns, those that a machine
	// outside the cluster has.
	Hold(ctx context.Context, vm string, addresses []netip.Addr) (taken []netip.Addr, err error)
}

// Options is what Run works with.
type Options struct {
	Client  kubernetes.Interface
	Network Network
	// Enabled is false to do nothing but give up the addresses from before.
	Enabled bool
	// Report is told how each pass has ended.
	Report func(error)
}

type balancer struct {
	Options
	services, slices cache.Store
	holdings         holdings
	// rival names another load balancer that the cluster had at rivalSeen.
	rival     string
	rivalSeen time.Time
}

// Run works until ctx ends. The addresses outlast it.
func Run(ctx context.Context, options Options) {
	changed := make(chan struct{}, 1)
	b := &balancer{Options: options, holdings: newHoldings(options.Network)}
	b.services = watch(ctx, options.Client.CoreV1().RESTClient(), "services", &corev1.Service{}, changed)
	b.slices = watch(ctx, options.Client.DiscoveryV1().RESTClient(), "endpointslices", &discoveryv1.EndpointSlice{}, changed)
	for ctx.Err() == nil {
		err := b.pass(ctx)
		if ctx.Err() == nil {
			options.Report(err)
		}
		select {
		case <-changed:
		case <-time.After(retryInterval):
		case <-ctx.Done():
		}
	}
}

// watch returns once the store is filled, or ctx has ended.
func watch(ctx context.Context, client rest.Interface, resource string, kind runtime.Object, changed chan<- struct{}) cache.Store {
	wake := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, "", fields.Everything()), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: wake, UpdateFunc: func(_, now any) { wake(now) }, DeleteFunc: wake},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return store
}

// pass publishes an address only once a guest holds it.
func (b *balancer) pass(ctx context.Context) error {
	guests := b.Network.Guests()
	if len(guests) == 0 {
		return nil // The provider tells of a control plane that it cannot reach.
	}
	grants, former, err := b.sortServices(ctx)
	if err != nil {
		return err
	}
	if len(grants) > 0 {
		subnet, err := b.Network.Subnet(ctx)
		if err != nil {
			return err
		}
		assign(grants, subnet, b.holdings.unavailable())
	}
	wanted := map[string][]netip.Addr{}
	for _, g := range grants {
		if g.address.IsValid() {
			holder := b.holder(g, guests)
			wanted[holder] = append(wanted[holder], g.address)
		}
	}
	err = b.holdings.settle(ctx, guests, wanted)
	for _, g := range grants {
		if !g.address.IsValid() || b.holdings.holder(g.address) != "" {
			err = errors.Join(err, b.publish(ctx, g))
		}
	}
	for _, service := range former {
		err = errors.Join(err, b.withdraw(ctx, service))
	}
	return err
}
