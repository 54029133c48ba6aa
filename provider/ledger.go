package provider

import (
	"errors"
	"fmt"
	"slices"

	"github.com/golang/glog"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/store"
)

const (
	storeIDLength = 4

	headerKey      = "header"
	instancePrefix = "instance/"
	machinePrefix  = "machine/"
)

// storage is where committed records go.
type storage interface {
	Write(changes map[string][]byte) error
	// Check fails if what is written would reach no later process.
	Check() error
	Close() error
}

// ledger is the store's content in memory, with the changes of the transaction under way.
type ledger struct {
	storage   storage
	headers   table[header]
	instances table[instance]
	machines  machineTable
	// events are published only if the changes that they describe are committed.
	events []Event
	// storeError is that of the last write.
	storeError error
	// missedChecks counts the times in a row that the store was not in its place.
	missedChecks int
}

func openLedger(file storage, records map[string][]byte, cluster string) (*ledger, error) {
	l := &ledger{storage: file}
	err := errors.Join(
		l.headers.load(headerKey, records, nil),
		l.instances.load(instancePrefix, records, instanceOrder),
		l.machines.load(machinePrefix, records, machineOrder),
	)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(l.machines.all(), func(m *lifecycle.Machine) bool { return !m.State.Known() }):
		return nil, fmt.Errorf("%w: a machine is in no known state", store.ErrDamaged)
	case l.header() == nil:
		l.headers.put("", &header{ID: randomText(storeIDLength), Cluster: cluster})
		return l, l.write()
	case l.header().Cluster != cluster:
		return nil, fmt.Errorf("it belongs to the cluster %q, and the config names %q; "+
			"put that name back, or give another --state-dir", l.header().Cluster, cluster)
	}
	return l, nil
}

func (l *ledger) header() *header { return l.headers.get("") }

func (l *ledger) editHeader() *header { return l.headers.edit("") }

func (l *ledger) dirty() bool { return l.headers.dirty() || l.instances.dirty() || l.machines.dirty() }

// write ends the transaction. If it fails, the records are as they were before.
func (l *ledger) write() error {
	if !l.dirty() {
		l.finish(true)
		return nil
	}
	changes := map[string][]byte{}
	err := l.encodeChanges(changes)
	if err == nil {
		err = l.storage.Write(changes)
	}
	l.finish(err == nil)
	if err != nil {
		err = fmt.Errorf("writing the store: %w", err)
	}
	if err != nil && l.storeError == nil {
		glog.Error(err)
	}
	l.storeError = err
	return err
}

func (l *ledger) encodeChanges(records map[string][]byte) error {
	return errors.Join(l.headers.encodeChanges(records), l.instances.encodeChanges(records), l.machines.encodeChanges(records))
}

func (l *ledger) finish(keep bool) {
	l.headers.finish(keep)
	l.instances.finish(keep)
	l.machines.finish(keep)
	l.events = nil
}

func (l *ledger) bindTo(uid, stateDir string) error {
	switch bound := l.header().ClusterUID; bound {
	case uid:
	case "":
		l.editHeader().ClusterUID = uid
	default:
		return fmt.Errorf("the state in %s belongs to another cluster (kube-system was %s, and is now %s); "+
			"point the kubeconfig back at that cluster, or remove its VMs with 'multipass-autoscaler down --force'",
			stateDir, bound, uid)
	}
	return nil
}
