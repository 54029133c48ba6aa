// Package importer makes of a real cluster a config and a scenario that run in the sandbox.
package importer

import (
	"context"
	"errors"
	"io"
	"time"

	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/importer/dump"
	"multipass-autoscaler/internal/tools/importer/live"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// Options says what to read, and where to write.
type Options struct {
	// Kubeconfig names a cluster. If it is empty, the dumps in From are read, where "-" is Stdin.
	Kubeconfig, Context string
	From                []string
	Stdin               io.Reader
	// Watch is how long to record a cluster's changes.
	Watch time.Duration

	Dir      string
	Progress io.Writer
}

// Run writes the files. If the context ends during the recording, it writes what it has.
func Run(ctx context.Context, o Options) (report *Report, err error) {
	out, err := claimDir(o.Dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			out.abandon()
		}
	}()
	found := snapshot.New()
	cluster, err := o.read(ctx, found)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(found)
	if err != nil {
		return nil, err
	}
	if cluster != nil {
		p.lost.add("Objects that this user may not read, or that the cluster does not serve", cluster.Unread...)
	}
	if cluster != nil && o.Watch > 0 {
		p.record(ctx, cluster, o.Watch, o.Progress)
	}
	files, err := p.render()
	if err != nil {
		return nil, err
	}
	if err := out.write(files); err != nil {
		return nil, err
	}
	return p.report(o.Dir, files), nil
}

// read returns no cluster for dumps.
func (o Options) read(ctx context.Context, into *snapshot.Snapshot) (*live.Cluster, error) {
	if o.Kubeconfig == "" {
		for _, path := range o.From {
			if err := dump.ReadFile(ctx, path, o.Stdin, into); err != nil {
				return nil, err
			}
		}
		if len(into.Nodes) == 0 {
			return nil, errors.New("the dump has no Node; add the output of `kubectl get nodes -o yaml` with another --from")
		}
		return nil, nil
	}
	restConfig, err := nodes.RESTConfig(o.Kubeconfig, o.Context)
	if err != nil {
		return nil, err
	}
	cluster, err := live.Connect(restConfig)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.Read(ctx, into)
}
