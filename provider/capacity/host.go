// Package capacity decides where a VM goes, and whether the budget holds it. It is pure.
package capacity

import (
	"fmt"
	"sort"

	"multipass-autoscaler/internal/base/config"
)

// Share is an amount of a host.
type Share config.Shape

// Plus adds two shares.
func (s Share) Plus(other Share) Share {
	return Share{CPUs: s.CPUs + other.CPUs, Memory: s.Memory + other.Memory, Disk: s.Disk + other.Disk}
}

// Minus takes a share from another.
func (s Share) Minus(other Share) Share {
	return Share{CPUs: s.CPUs - other.CPUs, Memory: s.Memory - other.Memory, Disk: s.Disk - other.Disk}
}

// Together adds budgets, in which zero is no limit.
func Together(budgets []Share) (sum Share) {
	for i, b := range budgets {
		if i > 0 {
			b = Share{CPUs: addLimits(sum.CPUs, b.CPUs), Memory: addLimits(sum.Memory, b.Memory), Disk: addLimits(sum.Disk, b.Disk)}
		}
		sum = b
	}
	return sum
}

func addLimits[N int | config.Size](a, b N) N {
	if a == 0 || b == 0 {
		return 0
	}
	return a + b
}

// Host is one Multipass daemon, and what its VMs take.
type Host struct {
	Name string
	// Budget is zero where there is no limit. Others is what the user's other clusters take of it.
	Budget, Others Share
	// Used is what our VMs take now, and Kept what they will still take when the work under way is done.
	Used, Kept Share
	// Spares are the VMs that yield to a request, in the order in which they do.
	Spares []Spare
	// Busy counts the requests that it works on. Troubled is true if it has just failed to make a VM.
	Busy     int
	Troubled bool

	// promised is the need of the requests that wait for room.
	promised Share
}

// Fits reports whether the budget holds need now.
func (h *Host) Fits(need Share) bool { return h.excess(h.Used.Plus(h.promised), need) == Share{} }

// Holds returns how many more VMs of a shape fit, up to a million.
func (h *Host) Holds(shape Share) int {
	return sort.Search(1e6, func(count int) bool {
		more := config.Size(count + 1)
		return !h.Fits(Share{CPUs: shape.CPUs * int(more), Memory: shape.Memory * more, Disk: shape.Disk * more})
	})
}

func (h *Host) take(need Share) { h.Used, h.Kept = h.Used.Plus(need), h.Kept.Plus(need) }

// excess returns by how much adding need to used would pass the budget. What need does not ask for
// is never in excess, even if the budget has been lowered below what is in use.
func (h *Host) excess(used, need Share) Share {
	used = used.Plus(h.Others)
	return Share{
		CPUs:   over(used.CPUs, need.CPUs, h.Budget.CPUs),
		Memory: over(used.Memory, need.Memory, h.Budget.Memory),
		Disk:   over(used.Disk, need.Disk, h.Budget.Disk),
	}
}

func over[N int | config.Size](used, need, limit N) N {
	if limit == 0 || need <= 0 {
		return 0
	}
	return max(used+need-limit, 0)
}

func (h *Host) shortage(used, need Share) error {
	format := "the host budget is spent: the VM needs %v %s, and %v of %v are in use; raise budget.%s, or remove a node"
	if h.Name != "" {
		format = "on " + h.Name + ", " + format
	}
	if h.Others != (Share{}) {
		format += ", or stop one of your other clusters, which share the default budget"
	}
	switch excess := h.excess(used, need); {
	case excess.Memory > 0:
		return fmt.Errorf(format, need.Memory, "of memory", used.Memory+h.Others.Memory, h.Budget.Memory, "memory")
	case excess.Disk > 0:
		return fmt.Errorf(format, need.Disk, "of disk", used.Disk+h.Others.Disk, h.Budget.Disk, "disk")
	default:
		return fmt.Errorf(format, need.CPUs, "CPUs", used.CPUs, h.Budget.CPUs, "cpus")
	}
}
