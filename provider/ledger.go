package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang/glog"
)

const (
	storeIDLength = 4
	suffixLength  = 5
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
	vms       table[machine]
	// events are published only if the changes that they describe are committed.
	events []Event
	// storeError is that of the last commit.
	storeError error
	// missedChecks counts the times in a row that the store was not in its place.
	missedChecks int
}

func (l *ledger) load(file storage, records map[string][]byte, cluster string) error {
	l.storage = file
	err := errors.Join(
		l.headers.load("header", records, nil),
		l.instances.load("instance/", records, instanceOrder),
		l.vms.load("machine/", records, machineOrder),
	)
	switch {
	case err != nil:
		return err
	case l.header() == nil:
		l.headers.put("", &header{ID: randomText(storeIDLength), Cluster: cluster})
		return l.write()
	case l.header().Cluster != cluster:
		return fmt.Errorf("it belongs to the cluster %q, and the config names %q; "+
			"put that name back, or give another --state-dir", l.header().Cluster, cluster)
	}
	return nil
}

func (l *ledger) header() *header { return l.headers.get("") }

func (l *ledger) editHeader() *header { return l.headers.edit("") }

func (l *ledger) changes() (map[string][]byte, error) {
	changes := map[string][]byte{}
	return changes, errors.Join(l.headers.encodeChanges(changes), l.instances.encodeChanges(changes), l.vms.encodeChanges(changes))
}

func (l *ledger) write() error {
	changes, err := l.changes()
	if err == nil {
		err = l.storage.Write(changes)
	}
	l.finish(err == nil)
	if err != nil {
		return fmt.Errorf("writing the store: %w", err)
	}
	return nil
}

func (l *ledger) finish(keep bool) {
	l.headers.finish(keep)
	l.instances.finish(keep)
	l.vms.finish(keep)
	if !keep {
		l.events = nil
	}
}

// update runs change as one transaction: all that it does to the records is committed, or none.
func (p *Provider) update(change func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock.advance()
	if err := change(); err != nil {
		p.finish(false)
		return err
	}
	defer p.announce()
	return p.commit()
}

func (p *Provider) commit() error {
	if p.headers.dirty() || p.instances.dirty() || p.vms.dirty() {
		if err := p.writeAndPublish(); err != nil {
			return err
		}
	}
	p.publishEvents()
	return nil
}

func (p *Provider) writeAndPublish() error {
	reshaped, resized := p.headers.dirty(), p.instances.dirty()
	err := p.write()
	if err != nil && p.storeError == nil {
		glog.Error(err)
	}
	if p.storeError = err; err != nil {
		return err
	}
	if reshaped {
		p.defineTemplates()
	} else if resized {
		p.publish()
	}
	p.announce()
	return nil
}

// checkStore gives a state directory that was moved a few seconds to come back. No command can reach a provider
// without one, so that must not stay.
func (p *Provider) checkStore() error {
	const patience = 10
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.storage.Check()
	if err == nil {
		p.missedChecks = 0
		return nil
	}
	var names []string
	for _, m := range p.vms.all() {
		if m.Stage == planned || m.Gone {
			continue
		}
		if names = append(names, m.Name); p.missedChecks == 0 {
			p.warn(m, "StoreLost", "its provider ends, and leaves it as it is: "+err.Error())
		}
	}
	p.publishEvents()
	if p.missedChecks++; p.missedChecks < patience {
		return nil
	}
	return fmt.Errorf("%w; put it back, or start again and run 'multipass-autoscaler node adopt'. These VMs are left: %s",
		err, cmp.Or(strings.Join(names, " "), "none"))
}

// insist commits the outcome of a step. That cannot be taken back, so it waits out a full disk.
func (p *Provider) insist(ctx context.Context, change func()) error {
	for {
		err := p.update(func() error {
			change()
			return nil
		})
		if err == nil {
			return nil
		}
		select {
		case <-time.After(tick):
		case <-ctx.Done():
			return err
		}
	}
}

// record insists on a change to the machine on which a step is working.
func (p *Provider) record(ctx context.Context, vm string, change func(*machine)) error {
	return p.insist(ctx, func() { change(p.vms.edit(vm)) })
}

// randomText returns characters that are safe in a host name.
func randomText(length int) string {
	return strings.ToLower(rand.Text()[:length])
}
