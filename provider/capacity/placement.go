package capacity

import (
	"cmp"
	"errors"
	"slices"
)

// Hosts are in the order of preference. Each method takes what it grants out of them, so that the next call sees it.
type Hosts []*Host

// Spare is a standby VM or a template.
type Spare struct {
	Name string
	// Pool is zero for a template.
	Pool Pool
	// Readiness is higher the sooner the VM could be a node, and Unusable if it could not now.
	Readiness int
	// Takes and Keeps are its parts of the host's Used and Kept.
	Takes, Keeps Share
}

// Unusable is the Readiness of a standby VM that no request is to get.
const Unusable = -1

// Pool is the standby VMs of one group that wait in one way.
type Pool struct {
	Group string
	Way   string
}

// Placement is what a request gets.
type Placement struct {
	Host string
	// Standby names the VM to take, and is empty for a new one.
	Standby string
	// Waits is true if there is room only once work under way is done, and the spares in Evict are deleted.
	Waits bool
	Evict []string
}

// Place gives a request the readiest standby VM that has room, or else a new VM. Where nothing fits now it makes
// room, and where that is not enough it says what is short.
func (hosts Hosts) Place(group string, shape Share) (Placement, error) {
	offers := make([]offer, len(hosts))
	for i, host := range hosts {
		offers[i] = host.offer(group, shape)
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return readiestFirst(a.standby, b.standby) })
	for _, o := range offers {
		if o.host.Fits(o.need) {
			o.host.withdraw(o.standby.Name)
			o.host.take(o.need)
			return Placement{Host: o.host.Name, Standby: o.standby.Name}, nil
		}
	}
	var shortages []error
	for _, o := range offers {
		evict, err := o.makeRoom()
		if err == nil {
			return Placement{Host: o.host.Name, Waits: true, Evict: evict}, nil
		}
		shortages = append(shortages, err)
	}
	return Placement{}, errors.Join(shortages...)
}

// Reserve finds a host for a spare, which gets only room that is free.
func (hosts Hosts) Reserve(need Share) (host string, fits bool) {
	for _, h := range hosts {
		if h.Fits(need) {
			h.take(need)
			return h.Name, true
		}
	}
	return "", false
}

// Balance returns how many VMs a pool lacks, or else the least ready ones that it has too many.
func (hosts Hosts) Balance(pool Pool, size int) (missing int, surplus []Spare) {
	var members []Spare
	for _, host := range hosts {
		for _, spare := range host.Spares {
			if spare.Pool == pool {
				members = append(members, spare)
			}
		}
	}
	slices.SortStableFunc(members, readiestFirst)
	return max(size-len(members), 0), members[min(size, len(members)):]
}

func readiestFirst(a, b Spare) int { return cmp.Compare(b.Readiness, a.Readiness) }

// offer is how one host would serve a request.
type offer struct {
	host    *Host
	standby Spare
	need    Share
}

func (h *Host) offer(group string, shape Share) offer {
	best := Spare{Readiness: Unusable}
	for _, spare := range h.Spares {
		if spare.Pool.Group == group && spare.Readiness > best.Readiness {
			best = spare
		}
	}
	return offer{h, best, shape.Minus(best.Takes)}
}

// makeRoom evicts as few spares as it takes, or none if all would not be enough.
func (o offer) makeRoom() (evict []string, err error) {
	h := o.host
	kept := h.Kept.Plus(h.promised)
	for _, spare := range h.Spares {
		without := kept.Minus(spare.Keeps)
		if spare.Name != o.standby.Name && h.excess(without, o.need) != h.excess(kept, o.need) {
			kept, evict = without, append(evict, spare.Name)
		}
	}
	if h.excess(kept, o.need) != (Share{}) {
		return nil, h.shortage(kept, o.need)
	}
	h.Kept, h.promised = kept.Minus(h.promised), h.promised.Plus(o.need)
	h.withdraw(o.standby.Name)
	h.withdraw(evict...)
	return evict, nil
}

func (h *Host) withdraw(names ...string) {
	h.Spares = slices.DeleteFunc(h.Spares, func(spare Spare) bool { return slices.Contains(names, spare.Name) })
}
