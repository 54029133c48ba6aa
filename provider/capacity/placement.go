package capacity

import (
	"cmp"
	"errors"
	"slices"
)

// Hosts are in the order of preference. What is granted is taken out of them, so that the next call sees it.
type Hosts []*Host

// Spare is a standby VM or a template.
type Spare struct {
	Name string
	// A standby VM has a Pool, and a template a Recipe.
	Pool   Pool
	Recipe string
	// Readiness is higher the sooner the VM, or a clone of it, could be a node, and Unusable if it could not now.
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

// Request is for one VM.
type Request struct {
	Group, Recipe string
	Shape         Share
}

// Placement is what a request gets.
type Placement struct {
	// Host is an index into the Hosts.
	Host int
	// Standby names the VM to take, and is empty for a new one.
	Standby string
	// Waits is true if there is room only once work under way is done, and the spares in Evict are deleted.
	Waits bool
	Evict []string
}

// Place gives a request to the host that can serve it soonest and has room. It takes the readiest standby VM there,
// or else a new VM. Where nothing fits now it makes room, and where that is not enough it says what is short.
func (hosts Hosts) Place(request Request) (Placement, error) {
	offers := make([]offer, len(hosts))
	for i, host := range hosts {
		offers[i] = host.offer(request)
		offers[i].index = i
	}
	slices.SortStableFunc(offers, soonestFirst)
	for _, o := range offers {
		if o.host.Fits(o.need) {
			o.host.withdraw(o.standby.Name)
			o.host.take(o.need)
			o.host.Busy++
			return Placement{Host: o.index, Standby: o.standby.Name}, nil
		}
	}
	var shortages []error
	for _, o := range offers {
		evict, err := o.makeRoom()
		if err == nil {
			return Placement{Host: o.index, Waits: true, Evict: evict}, nil
		}
		shortages = append(shortages, err)
	}
	return Placement{}, errors.Join(shortages...)
}

// Copy is for a trial.
func (h *Host) Copy() *Host {
	trial := *h
	trial.Spares = slices.Clone(h.Spares)
	return &trial
}

// Reserve takes room for a spare, which gets only what is free.
func (h *Host) Reserve(need Share) (fits bool) {
	if fits = h.Fits(need); fits {
		h.take(need)
	}
	return fits
}

// Members returns the VMs of a pool, the readiest first.
func (h *Host) Members(pool Pool) []Spare {
	members := slices.DeleteFunc(slices.Clone(h.Spares), func(spare Spare) bool { return spare.Pool != pool })
	slices.SortStableFunc(members, func(a, b Spare) int { return cmp.Compare(b.Readiness, a.Readiness) })
	return members
}

// offer is how one host would serve a request.
type offer struct {
	host    *Host
	index   int
	standby Spare
	need    Share
	// readiness is that of the standby VM or the template, whichever is greater.
	readiness int
}

func (h *Host) offer(request Request) offer {
	best, clone := Spare{Readiness: Unusable}, Unusable
	for _, spare := range h.Spares {
		if spare.Pool.Group == request.Group && spare.Readiness > best.Readiness {
			best = spare
		} else if spare.Recipe == request.Recipe {
			clone = max(clone, spare.Readiness)
		}
	}
	return offer{host: h, standby: best, need: request.Shape.Minus(best.Takes), readiness: max(best.Readiness, clone)}
}

func soonestFirst(a, b offer) int {
	if a.host.Troubled != b.host.Troubled {
		return map[bool]int{false: -1, true: 1}[a.host.Troubled]
	}
	return cmp.Or(cmp.Compare(b.readiness, a.readiness), cmp.Compare(a.host.Busy, b.host.Busy))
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
