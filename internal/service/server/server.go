// Package server runs a provider behind its gRPC services. It is what serve, sandbox and up share.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"

	services "multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/provider"
)

// Options describes a server.
type Options struct {
	// Options has an absolute StateDir, and a Config with its budget's default applied, if it is to have one.
	provider.Options
	// Plaintext drops TLS for the autoscaler. The admin service keeps it.
	Plaintext bool
	// AutoscalerArgs is the command line of an autoscaler that we run outside the cluster.
	AutoscalerArgs []string
	// DescribeAutoscaler is set for such an autoscaler too.
	DescribeAutoscaler func() (release string, flags []string)
	// DialAutoscaler is set where its metrics can be reached.
	DialAutoscaler autoscaler.Dial
	// OfferImages, where there are guests, is given the way to the images that they pull.
	OfferImages func(dial func() (net.Conn, error))
}

// Cluster is a cluster that also takes the provider's events.
type Cluster interface {
	provider.Cluster
	Kubernetes() kubernetes.Interface
	// Record must not block.
	Record(provider.Event)
	FollowConfigMap(ctx context.Context, namespace, name string, changed func(data map[string]string)) error
}

// Loop is work that runs beside the provider until its context ends. It may finish early, but an
// error from it ends the server.
type Loop func(ctx context.Context) error

// Server is a provider with its listeners, certificates and metrics.
type Server struct {
	*services.Activity
	options      Options
	provider     *provider.Provider
	cluster      atomic.Pointer[Cluster]
	certificates *certificates
	metrics      *metrics
	reported     problemList
	survey       survey
	images       images
	// configured is what the config asks of the autoscaler, and autoscalerStatus what that last wrote.
	configured       autoscaler.Settings
	autoscalerStatus atomic.Pointer[autoscaler.Status]

	// They differ only in plaintext.
	adminServer, cloudServer *grpc.Server

	adminListener net.Listener
	// cloudListener is nil if the configured address is away.
	cloudListener net.Listener
	address       string

	shutdown  context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
}

// Open locks the state directory, listens, and writes the files through which clients find the
// server. Their calls wait for Run.
func Open(options Options) (*Server, error) {
	if options.Plaintext {
		if err := checkPlaintext(options.Config.Listen); err != nil {
			return nil, err
		}
	}
	if err := CheckCloudConfig(options.StateDir); err != nil {
		return nil, err
	}
	s := &Server{options: options, metrics: newMetrics(), reported: problemList{bySource: map[string][]string{}}}
	s.configured = autoscaler.Configured(options.Config)
	s.autoscalerStatus.Store(&autoscaler.Status{})
	var err error
	options.Observe, options.Images, options.Pulling = s.observe, s.images.loaded, s.images.traffic.busy
	s.provider, err = provider.Open(options.Options)
	if err != nil {
		return nil, err
	}
	s.shutdown, s.stop = context.WithCancel(context.Background())
	remember := func() error { return options.Config.SaveApplied(options.StateDir) }
	for _, step := range []func() error{s.openImages, s.openServices, s.listen, remember, s.writeClientConfigs} {
		if err := step(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *Server) openServices() error {
	authority, err := pki.Open(s.options.StateDir)
	if err != nil {
		return err
	}
	if s.certificates, err = newCertificates(authority); err != nil {
		return err
	}
	listenHost, _ := splitAddress(s.options.Config.Listen)
	advertisedHost, _ := splitAddress(s.options.Config.AdvertiseAddress)
	tlsConfig, err := authority.ServerTLS(listenHost, advertisedHost)
	if err != nil {
		return err
	}
	all := services.NewServices(s.provider, s, grpc.ChainUnaryInterceptor(s.metrics.measure))
	s.Activity = all.Activity
	s.adminServer = all.TLSServer(tlsConfig)
	s.cloudServer = s.adminServer
	if s.options.Plaintext {
		s.cloudServer = all.PlaintextServer()
	}
	s.metrics.registry.MustRegister(stateCollector{s.provider, s.Activity})
	return nil
}

// Provider returns the provider that the server runs.
func (s *Server) Provider() *provider.Provider { return s.provider }

// RegisterService adds a service for the admin alone. Call it before Run.
func (s *Server) RegisterService(description *grpc.ServiceDesc, implementation any) {
	s.adminServer.RegisterService(description, implementation)
}

// Attach gives the provider its cluster, before or during Run.
func (s *Server) Attach(ctx context.Context, cluster Cluster) error {
	if err := s.provider.Attach(ctx, cluster); err != nil {
		return err
	}
	s.cluster.Store(&cluster)
	announcing, cancel := context.WithTimeout(ctx, s.options.Config.Multipass.Timeouts.Answer())
	defer cancel()
	s.SetProblem("hosting", "the ConfigMap kube-public/"+hostingConfigMap+" does not match registry.push", announceRegistry(announcing, cluster.Kubernetes(), s.options.Config))
	return s.followAutoscaler(ctx, cluster)
}

func (s *Server) observe(event provider.Event) {
	s.metrics.count(event)
	if cluster := s.cluster.Load(); cluster != nil {
		(*cluster).Record(event)
	}
}

// Run works until ctx ends or Shutdown is called, which is no error, or until a loop fails.
// Calls are answered from now until Close.
func (s *Server) Run(ctx context.Context, loops ...Loop) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.shutdown, cancel)()

	s.options.Log(false, "Serving cluster %s at %s; the autoscaler's --cloud-config is %s",
		s.options.Config.Cluster, s.address, CloudConfigPath(s.options.StateDir))
	group, groupCtx := errgroup.WithContext(ctx)
	for _, loop := range append(loops,
		s.provider.Run,
		s.keepRenewed,
		s.serveAutoscaler,
		s.images.pulls.run,
		s.images.pushes.run,
		serving(s.adminServer.Serve, s.adminListener),
		serving(s.metrics.server.Serve, s.metrics.listener),
	) {
		group.Go(func() error { return loop(groupCtx) })
	}
	if err := group.Wait(); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// serving returns a loop that leaves the listener open when it ends.
func serving(serve func(net.Listener) error, listener net.Listener) Loop {
	return func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() { failed <- serve(listener) }()
		select {
		case err := <-failed:
			return fmt.Errorf("serving at %s: %w", listener.Addr(), err)
		case <-ctx.Done():
			return nil
		}
	}
}

// Shutdown makes Run return.
func (s *Server) Shutdown() { s.stop() }

// Close is safe to repeat. It hangs up on clients last, so that they can take that to mean that the
// state directory is free.
func (s *Server) Close() error {
	var err error
	s.closeOnce.Do(func() {
		s.stop()
		s.images.pulls.close()
		s.images.pushes.close()
		err = errors.Join(s.removeClientConfigs(), s.provider.Close(), s.metrics.server.Close())
		for _, server := range []*grpc.Server{s.cloudServer, s.adminServer} {
			if server != nil {
				server.Stop()
			}
		}
		// A server closes only those that it has served.
		for _, listener := range []net.Listener{s.cloudListener, s.adminListener, s.metrics.listener} {
			if listener != nil {
				_ = listener.Close()
			}
		}
	})
	return err
}
