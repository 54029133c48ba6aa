package provider

import (
	"time"

	"multipass-autoscaler/provider/lifecycle"
)

const (
	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
)

// backoff spaces out attempts that keep failing.
type backoff struct {
	failures            int
	failedAt, notBefore time.Duration
	lastError           string
	// failedOn is failedAt on the wall clock, for people.
	failedOn time.Time
}

func (b *backoff) fail(now, first, longest time.Duration, message string) {
	const mostDoublings = 16
	b.notBefore = now + min(first<<min(b.failures, mostDoublings), longest)
	b.failures++
	b.failedAt, b.lastError = now, message
}

// source names something that we start by ourselves.
type source struct {
	role       lifecycle.Role
	host, name string
}

var controlPlaneSource = source{role: lifecycle.RoleControlPlane}

func nodesOf(group string) source { return source{role: lifecycle.RoleNode, name: group} }

func standbyOf(host, group string) source { return source{lifecycle.RoleStandby, host, group} }

func templateOf(host, recipe string) source { return source{lifecycle.RoleTemplate, host, recipe} }

// clonesOf has no role, as it stands for all the clones of one template.
func clonesOf(m *lifecycle.Machine) source { return source{host: m.Host, name: m.Recipe} }

// anythingOn stands for all the VMs of a host.
func anythingOn(host string) source { return source{host: host} }

func sourceOf(m *lifecycle.Machine) source {
	return map[lifecycle.Role]source{
		lifecycle.RoleNode: nodesOf(m.Group), lifecycle.RoleStandby: standbyOf(m.Host, m.Group),
		lifecycle.RoleTemplate: templateOf(m.Host, m.Recipe), lifecycle.RoleControlPlane: controlPlaneSource,
	}[m.Role]
}

// backoffs has an entry for each source that has failed since its last success.
type backoffs map[source]*backoff

// fail returns the count of failures so far. Launches that fail together are one.
func (all backoffs) fail(s source, now time.Duration, message string) int {
	if all[s] == nil {
		all[s] = &backoff{}
	}
	if all.waits(s, now) {
		all[s].failedAt, all[s].lastError = now, message
	} else {
		all[s].fail(now, firstBackoff, longestBackoff, message)
	}
	all[s].failedOn = time.Now()
	return all[s].failures
}

// forgive ends a backoff at a success, unless that was begun before the last failure.
func (all backoffs) forgive(s source, begun time.Duration) {
	if all[s] != nil && begun > all[s].failedAt {
		delete(all, s)
	}
}

func (all backoffs) waits(s source, now time.Duration) bool {
	return all[s] != nil && now < all[s].notBefore
}

// first is that of the first of the sources that has one.
func (all backoffs) first(sources ...source) backoff {
	for _, s := range sources {
		if all[s] != nil {
			return *all[s]
		}
	}
	return backoff{}
}
