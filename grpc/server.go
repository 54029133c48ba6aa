// Package grpc serves the provider to the cluster-autoscaler and to the command line. It translates
// between their messages and the provider's types, and decides nothing about nodes.
package grpc

import (
	"context"
	"crypto/tls"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/proto/externalgrpc"
)

// MaxRequestSize leaves room for the largest pod that etcd holds, which some releases send twice.
const MaxRequestSize = 4 << 20

// Provider is what the two services need of *provider.Provider.
type Provider interface {
	scaler
	administered
}

// Host is the process around the provider.
type Host interface {
	Images
	// Address is where it listens for the autoscaler.
	Address() string
	// MetricsURL is where Prometheus finds its metrics.
	MetricsURL() string
	// Problems lists what is wrong with it.
	Problems() []string
	AutoscalerRuns() bool
	DescribeAutoscaler(context.Context) (release string, flags []string)
	// Why returns the errors of gRPC. Survey is its quick form, for everything.
	Why(context.Context, *adminpb.WhyRequest) (*adminpb.WhyResponse, error)
	Survey(context.Context) ([]*adminpb.Answer, error)
	// Shutdown makes it end, and does not wait.
	Shutdown()
}

// Services makes gRPC servers that share one provider and one record of their callers.
type Services struct {
	*Activity
	cloud   *cloudProvider
	admin   *admin
	options []grpc.ServerOption
}

// NewServices passes the options on to every server that it makes.
func NewServices(p Provider, host Host, options ...grpc.ServerOption) *Services {
	activity, prices := newActivity(), newPriceList(p.Groups())
	return &Services{
		Activity: activity,
		cloud:    &cloudProvider{provider: p, activity: activity, prices: prices},
		admin:    &admin{provider: p, host: host, activity: activity, prices: prices},
		options:  options,
	}
}

// TLSServer serves both services. Any other that is registered on it is for the admin alone.
func (s *Services) TLSServer(config *tls.Config) *grpc.Server {
	server := s.newServer(
		grpc.Creds(watchedCredentials{credentials.NewTLS(config), s.Activity}),
		grpc.ChainUnaryInterceptor(authorizeUnary),
		grpc.ChainStreamInterceptor(authorizeStream),
	)
	adminpb.RegisterAdminServer(server, s.admin)
	return server
}

// PlaintextServer cannot tell its callers apart, so it leaves out the admin service.
func (s *Services) PlaintextServer() *grpc.Server {
	return s.newServer()
}

// tuning is for the autoscaler's hundreds of small calls in a row. With windows that adapt, each would also cost a ping.
func tuning() []grpc.ServerOption {
	const window = 4 << 20
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxRequestSize), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window), grpc.NumStreamWorkers(2),
	}
}

func (s *Services) newServer(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(slices.Concat(s.options, options, tuning())...)
	externalgrpc.RegisterCloudProviderServer(server, s.cloud)
	checks := health.NewServer()
	checks.SetServingStatus(externalgrpc.CloudProvider_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, checks)
	reflection.Register(server)
	return server
}
