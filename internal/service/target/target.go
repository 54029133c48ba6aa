// Package target chooses the config, the state directory and the kubeconfig that a command acts on.
// It never guesses between two, and never falls back on another cluster.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
)

// Flags holds what the command line names. Each may be empty.
type Flags struct {
	Config, StateDir, Kubeconfig string
}

// Purpose is what a command means to do.
type Purpose int

const (
	// Apply takes the newest config: the file at hand, or else the one that the cluster was made from.
	Apply Purpose = iota
	// Resume takes the file at hand, or else the config exactly as it was last applied.
	Resume
	// Manage needs only to find the cluster.
	Manage
	// Use is Manage for a command that also works on a running sandbox.
	Use
	// Simulate starts a sandbox.
	Simulate
)

// Target is a cluster, which need not exist.
type Target struct {
	Config *config.Config
	// Dir is the absolute state directory. It is empty if Flags.Kubeconfig names a cluster that is none of ours.
	Dir string
	// Named is false if neither a flag nor a file in the working directory has chosen the cluster.
	Named bool
	// Recalled is true if Config is what the state directory remembers.
	Recalled bool

	kubeconfig string
}

// ErrNoCluster means that the target has no kubeconfig.
var ErrNoCluster = errors.New("there is no cluster")

// Find returns the one target that the flags and the working directory leave.
func Find(ctx context.Context, flags Flags, purpose Purpose) (Target, error) {
	s := search{flags: flags, purpose: purpose, file: flags.Config, atHand: config.Default()}
	var err error
	if s.file == "" {
		s.file, err = config.FileHere()
	}
	if s.file != "" {
		s.atHand, err = config.Load(s.file)
	}
	if err != nil && !s.mayPassOverFile() {
		return Target{}, err
	} else if err != nil {
		s.file, s.atHand = "", config.Default()
	}
	dirs, err := s.directories()
	switch {
	case err != nil:
		return Target{}, err
	case purpose == Simulate:
		return s.target(s.atHand, dirs[len(dirs)-1]), nil
	case flags.Kubeconfig != "":
		return s.byKubeconfig(dirs)
	case purpose == Use && len(dirs) > 1:
		return s.clusterOrSandbox(ctx, dirs[0], dirs[1])
	case purpose == Manage && len(dirs) > 1 && s.file == "":
		// No sandbox can be managed, but with nothing named the user may well be thinking of it.
		if _, err := s.clusterOrSandbox(ctx, dirs[0], dirs[1]); err != nil {
			return Target{}, err
		}
	}
	return s.in(dirs[0])
}

// search is one call of Find.
type search struct {
	flags   Flags
	purpose Purpose
	// file is the config at hand, if there is one, and atHand its content or the defaults.
	file   string
	atHand *config.Config
}

// mayPassOverFile is true if --state-dir alone names the cluster, and a file that happens to be here does not matter.
func (s search) mayPassOverFile() bool {
	return s.flags.StateDir != "" && s.flags.Config == "" && (s.purpose == Manage || s.purpose == Use)
}

// directories returns that of --state-dir, or else the cluster's and its sandbox's.
func (s search) directories() ([]string, error) {
	if s.flags.StateDir != "" {
		dir, err := filepath.Abs(s.flags.StateDir)
		return []string{dir}, err
	}
	cluster, clusterErr := statedir.Cluster(s.atHand.Cluster)
	sandbox, sandboxErr := statedir.Sandbox(s.atHand.Cluster)
	return []string{cluster, sandbox}, cmp.Or(clusterErr, sandboxErr)
}

func (s search) target(cfg *config.Config, dir string) Target {
	return Target{Config: cfg, Dir: dir, Named: s.file != "" || s.flags.StateDir != "", kubeconfig: s.flags.Kubeconfig}
}

// Kubeconfig returns the file that reaches the cluster, and its context unless that is the current one.
func (t Target) Kubeconfig() (path, context string, err error) {
	if t.kubeconfig != "" {
		return t.kubeconfig, "", nil
	}
	own := statedir.Kubeconfig(t.Dir)
	switch _, err := os.Stat(own); {
	case t.Config.Kubeconfig != "" && (err != nil || !madeByUs(t.Dir)):
		return t.Config.Kubeconfig, t.Config.Context, nil
	case err == nil:
		return own, "", nil
	}
	return "", "", fmt.Errorf("%w %s in %s, and your current context is never used for it; run `up` or `sandbox` first, or pass --kubeconfig",
		ErrNoCluster, t.Config.Cluster, t.Dir)
}

// Access reads the Kubeconfig.
func (t Target) Access() (*rest.Config, error) {
	path, context, err := t.Kubeconfig()
	if err != nil {
		return nil, err
	}
	return nodes.RESTConfig(path, context)
}
