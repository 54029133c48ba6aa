package main

import (
	"context"
	"fmt"
	"os"

	"github.com/golang/glog"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/inspect"
	"multipass-autoscaler/proto/inspectpb"
)

// flameCluster holds kubectl's connection flags.
type flameCluster struct {
	globals *globals
	// preferOwn takes the configuration's cluster before kubectl's current one.
	preferOwn        bool
	defaultNamespace string
	kubeconfig       string
	overrides        clientcmd.ConfigOverrides
}

func (c *flameCluster) bind(flags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.Default = c.defaultNamespace
	names.ContextOverrideFlags.Namespace.Description = "the pod's `NAMESPACE`"
	connection := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&c.overrides, connection, names)
	// The rare ones would bury our own in the help.
	connection.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagNamespace && flag.Name != clientcmd.FlagContext
	})
	flags.AddFlagSet(connection)
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `FILE`; kubectl's other connection flags work too")
}

// connect fills in the cluster and, if a provider runs, the way to its VMs.
func (c *flameCluster) connect(ctx context.Context, o *flame.Options) (hangUp func(), err error) {
	found, findErr := target.Find(ctx, c.globals.flags, target.Use)
	kubeconfig, err := c.clientConfig(found, findErr)
	if err != nil {
		return nil, err
	}
	if o.Cluster, err = kubeconfig.ClientConfig(); err != nil {
		return nil, fmt.Errorf("finding the cluster: %w; name it with --kubeconfig", err)
	}
	if o.Namespace, _, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	if findErr != nil {
		glog.V(1).Infof("Using a debug pod: %v", findErr)
		return func() {}, nil
	}
	provider, err := server.Dial(ctx, found.Dir)
	if err != nil {
		glog.V(1).Infof("Using a debug pod: %v", err)
		return func() {}, nil
	}
	o.OpenVM = inspect.Client{InspectClient: inspectpb.NewInspectClient(provider.Conn)}.OpenVM
	return func() { provider.Close() }, nil
}

// clientConfig is kubectl's unless one of our clusters is meant. If that is missing, no other takes its place.
func (c *flameCluster) clientConfig(found target.Target, findErr error) (clientcmd.ClientConfig, error) {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), c.overrides
	rules.ExplicitPath = c.kubeconfig
	if c.meansOwn() {
		if findErr != nil {
			return nil, findErr
		}
		path, context, err := found.Kubeconfig()
		if err != nil && (found.Named || found.Recalled) {
			return nil, err
		}
		rules.ExplicitPath, overrides.CurrentContext = path, context
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides), nil
}

// meansOwn lets a flag win over the environment, and the environment over a default.
func (c *flameCluster) meansOwn() bool {
	switch {
	case c.kubeconfig != "" || c.overrides.CurrentContext != "" || c.overrides.Context.Cluster != "" || c.overrides.ClusterInfo.Server != "":
		return false
	case c.globals.flags != target.Flags{}:
		return true
	default:
		return c.preferOwn && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == ""
	}
}
