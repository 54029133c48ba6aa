package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/golang/glog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/service/admin"
)

// ErrNotRunning means that no server has the state directory.
var ErrNotRunning = errors.New("no provider is running")

// dialTimeout is shorter than the time after which gRPC gives up on a silent server, which it
// reports just as it does an absent one.
const dialTimeout = 15 * time.Second

func notRunning(stateDir string) error {
	return fmt.Errorf("%w for the state directory %s", ErrNotRunning, stateDir)
}

// Dial connects to the admin service of the server that has a state directory.
func Dial(ctx context.Context, stateDir string) (*admin.Client, error) {
	conn, err := connect(filepath.Join(stateDir, adminConfigFile), admin.DialOptions()...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	switch status.Code(err) {
	case codes.OK:
		return admin.NewClient(conn), nil
	case codes.Unavailable: // A provider that was killed leaves its address behind.
		glog.V(1).Infof("Connecting to %s: %s", conn.Target(), status.Convert(err).Message())
		err = notRunning(stateDir)
	case codes.DeadlineExceeded:
		err = fmt.Errorf("the provider at %s does not answer; it may be starting, or suspended by Ctrl-Z", conn.Target())
	}
	return nil, errors.Join(err, conn.Close())
}

// DialAutoscaler connects as the autoscaler does.
func DialAutoscaler(stateDir string) (*grpc.ClientConn, error) {
	return connect(CloudConfigPath(stateDir))
}

// Stop ends the server that has a state directory, if any, and waits until it has let go of it.
func Stop(ctx context.Context, stateDir string) error {
	client, err := Dial(ctx, stateDir)
	if errors.Is(err, ErrNotRunning) {
		return nil
	}
	if err != nil {
		return err
	}
	defer client.Close()
	return client.StopProvider(ctx)
}

func connect(configPath string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	c, err := readClientConfig(configPath)
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if c.Cert != "" {
		tlsConfig, err := pki.ClientTLS(pki.Paths{CA: c.CACert, Cert: c.Cert, Key: c.Key})
		if err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(tlsConfig)
	}
	return grpc.NewClient(c.Address, append(options, grpc.WithTransportCredentials(transport), grpc.WithNoProxy())...)
}
