// Package controlplane runs a real, empty Kubernetes control plane as child processes on loopback.
package controlplane

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/sandbox/process"
)

const (
	startTimeout  = 5 * time.Minute
	probeInterval = 100 * time.Millisecond
)

// Options says what to run, and where.
type Options struct {
	// Dir is a private directory for data and logs. Start empties it.
	Dir string
	// Programs holds the absolute paths of etcd and the Kubernetes programs, by name.
	Programs map[string]string
	// Controllers adds the scheduler and the controller manager to etcd and the API server.
	Controllers bool
	Speed       pace.Speed
}

// ControlPlane is a running control plane, with admin access to it.
type ControlPlane struct {
	// Config is not throttled.
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig is the path of a file that gives the same access.
	Kubeconfig string
	// Identity is the certificate with which the API server serves, and calls the servers of further APIs.
	Identity tls.Certificate
	*process.Group

	dir string
}

// Start returns once pods can be created. The context bounds only the start: the caller must Stop.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	if err := os.RemoveAll(options.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{dir: options.Dir, Kubeconfig: filepath.Join(options.Dir, kubeconfigFile)}
	c.Config, err = writeCredentials(options.Dir, address)
	if err == nil {
		c.Identity, err = tls.LoadX509KeyPair(filepath.Join(c.dir, certificateFile), filepath.Join(c.dir, keyFile))
	}
	if err != nil {
		return nil, fmt.Errorf("making the control plane's credentials: %w", err)
	}
	c.Client, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	c.Group, err = process.NewGroup(options.Dir)
	if err != nil {
		return nil, err
	}
	c.Env = options.Speed.Env()
	if err := c.start(ctx, options, address); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the programs, and removes the cluster's data. The logs stay.
func (c *ControlPlane) Stop() {
	c.Group.Stop()
	_ = os.RemoveAll(filepath.Join(c.dir, etcdData)) // The next Start reports what cannot be removed.
}

func (c *ControlPlane) start(ctx context.Context, options Options, address *net.TCPAddr) error {
	programs, controllers := options.Programs, options.Controllers
	if err := c.Start(etcd, programs[etcd], etcdArgs()...); err != nil {
		return err
	}
	if err := c.Start(apiServer, programs[apiServer], apiServerArgs(address, controllers)...); err != nil {
		return err
	}
	if err := c.await(ctx, apiServer, c.probeAPIServer); err != nil {
		return err
	}
	if err := c.await(ctx, apiServer, c.publishClusterInfo); err != nil || !controllers {
		return err
	}
	if err := statedir.WriteFile(filepath.Join(c.dir, schedulerFile), schedulerConfig(options.Speed)); err != nil {
		return err
	}
	if err := c.Start(scheduler, programs[scheduler], "--config="+schedulerFile, "--secure-port=0"); err != nil {
		return err
	}
	if err := c.Start(controllerManager, programs[controllerManager], append(controllerManagerArgs(), options.Speed.ControllerManager()...)...); err != nil {
		return err
	}
	return c.await(ctx, controllerManager, c.probeControllers)
}

func (c *ControlPlane) probeAPIServer(ctx context.Context) error {
	if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return err
	}
	// The last of the namespaces that the API server makes for itself.
	_, err := c.Client.CoreV1().Namespaces().Get(ctx, "kube-node-lease", metav1.GetOptions{})
	return err
}

func (c *ControlPlane) probeControllers(ctx context.Context) error {
	_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}

// await repeats an attempt until it succeeds, or any program exits.
func (c *ControlPlane) await(ctx context.Context, program string, attempt func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, probeInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = attempt(ctx)
		return last == nil, context.Cause(c.Context())
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("%s is not ready after %s (its log is in %s): %w", program, startTimeout, c.dir, last)
	}
	return err
}

// FreeAddress returns a port on loopback that nothing listens on.
func FreeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}
