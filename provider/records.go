package provider

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// The header, instances and lifecycle.Machine are the store's format: see store.Format before changing them.
// Their slices and maps are replaced, never changed in place, so that a shallow copy is a snapshot.

// header is the one record about the store itself.
type header struct {
	// ID is in the name of every VM, so that two stores never choose the same one.
	ID         string `json:"id"`
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID,omitempty"`
	// The embedded record is that of the provider's own host, and Hosts holds the others by name.
	hostRecord
	Hosts map[string]hostRecord `json:"hosts,omitempty"`
	// Archives are in the order in which they were loaded. There are none after MigrateArchives.
	Archives []archive `json:"images,omitempty"`
	// Measured holds, by group, what its real nodes were seen to offer.
	Measured map[string]blueprint.Measurement `json:"measured,omitempty"`
}

// hostRecord is how a host was when it last answered.
type hostRecord struct {
	SSH     string        `json:"ssh,omitempty"`
	Command string        `json:"command,omitempty"`
	Driver  string        `json:"driver,omitempty"`
	Arch    string        `json:"arch,omitempty"`
	Share   config.Budget `json:"share,omitzero"`
}

func (h *header) host(id string) hostRecord {
	if id == "" {
		return h.hostRecord
	}
	return h.Hosts[id]
}

func (h *header) setHost(id string, record hostRecord) {
	if id == "" {
		h.hostRecord = record
	} else {
		h.Hosts = with(h.Hosts, id, record)
	}
}

// instance is a node as the autoscaler sees it. It begins before its machine, and can go through several.
type instance struct {
	ID      string             `json:"id"`
	Group   string             `json:"group"`
	Index   int                `json:"index"`
	History []Transition       `json:"history"`
	Machine string             `json:"machine,omitempty"`
	Failure *lifecycle.Failure `json:"failure,omitempty"`
	// Own marks an instance that the autoscaler did not ask for, and so will not back off for.
	Own bool `json:"own,omitempty"`
	// Replace is set while a rollout is to replace the node, and Replaces on the one that it has asked for.
	Replace  *RolloutOptions `json:"replace,omitempty"`
	Replaces string          `json:"replaces,omitempty"`
}

// phase is Gone for nil.
func (i *instance) phase() Phase {
	if i == nil || len(i.History) == 0 {
		return Gone
	}
	return i.History[len(i.History)-1].Phase
}

func (i *instance) requested() time.Time { return i.History[0].At }

// launching reports whether somebody is waiting for the instance to become a node.
func (i *instance) launching() bool { return i.phase() == Pending || i.phase() == Joining }

// established reports whether the instance became a node and has not been told to go.
func (i *instance) established() bool { return i.phase() == Running || i.phase() == Stopped }

func (i *instance) hasRun() bool {
	return i != nil && slices.ContainsFunc(i.History, func(t Transition) bool { return t.Phase == Running })
}

func instanceOrder(a, b *instance) int {
	return cmp.Or(a.requested().Compare(b.requested()), cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID))
}

// machineTable has the templates and the control plane first, as others depend on them, and otherwise the oldest.
type machineTable struct{ table[lifecycle.Machine] }

func machineOrder(a, b *lifecycle.Machine) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}

func rank(m *lifecycle.Machine) int {
	if m.Role == lifecycle.RoleTemplate || m.Role == lifecycle.RoleControlPlane {
		return 0
	}
	return 1
}

func (t *machineTable) controlPlane() *lifecycle.Machine {
	return t.find(func(m *lifecycle.Machine) bool { return m.Role == lifecycle.RoleControlPlane })
}

func (t *machineTable) template(host, recipe string) *lifecycle.Machine {
	return t.find(func(m *lifecycle.Machine) bool {
		return m.Role == lifecycle.RoleTemplate && m.Host == host && m.Recipe == recipe
	})
}

// find looks only at the first rank, and at no machine that is leaving.
func (t *machineTable) find(matches func(*lifecycle.Machine) bool) *lifecycle.Machine {
	for _, m := range t.all() {
		if rank(m) > 0 {
			break
		}
		if !m.Leaving() && matches(m) {
			return m
		}
	}
	return nil
}

// with returns a copy of a record's map with one more entry.
func with[K comparable, V any](entries map[K]V, key K, value V) map[K]V {
	next := map[K]V{}
	maps.Copy(next, entries)
	next[key] = value
	return next
}

// without returns a copy of a record's map with fewer entries.
func without[V any](entries map[string]V, drop func(key string) bool) map[string]V {
	next := maps.Clone(entries)
	maps.DeleteFunc(next, func(key string, _ V) bool { return drop(key) })
	return next
}

// randomText returns characters that are safe in a host name.
func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }
