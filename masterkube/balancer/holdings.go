package balancer

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/golang/glog"
)

// avoidFor is how long an address that another machine had is not tried again.
const avoidFor = time.Minute

// holdings is which guest answers for which address.
type holdings struct {
	network Network
	// held has no entry for a guest whose addresses are not known.
	held map[string]holding
	// taken has when each address was last found on another machine.
	taken map[netip.Addr]time.Time
}

type holding struct {
	addresses []netip.Addr
	checked   time.Time
}

func newHoldings(network Network) holdings {
	return holdings{network, map[string]holding{}, map[netip.Addr]time.Time{}}
}

func (h holdings) unavailable() map[netip.Addr]bool {
	all := map[netip.Addr]bool{}
	for address, seen := range h.taken {
		all[address] = time.Since(seen) < avoidFor
	}
	for _, address := range h.network.Reserved() {
		all[address] = true
	}
	return all
}

// holder is empty if no guest is known to answer for the address.
func (h holdings) holder(address netip.Addr) string {
	for vm, has := range h.held {
		if slices.Contains(has.addresses, address) {
			return vm
		}
	}
	return ""
}

// settle has the guests let go before any takes, or a guest would find its new address taken by the one before.
func (h holdings) settle(ctx context.Context, guests []string, wanted map[string][]netip.Addr) (err error) {
	// One that was out of reach may have booted again.
	maps.DeleteFunc(h.held, func(vm string, _ holding) bool { return !slices.Contains(guests, vm) })
	for _, vm := range guests {
		has, known := h.held[vm]
		kept := slices.DeleteFunc(slices.Clone(wanted[vm]), func(address netip.Addr) bool { return known && !slices.Contains(has.addresses, address) })
		if !known || len(kept) < len(has.addresses) {
			_, failure := h.hold(ctx, vm, kept)
			err = errors.Join(err, failure)
		}
	}
	for _, vm := range guests {
		if has := h.held[vm]; len(wanted[vm]) > 0 && (!slices.Equal(has.addresses, wanted[vm]) || time.Since(has.checked) > checkInterval) {
			taken, failure := h.hold(ctx, vm, wanted[vm])
			err = errors.Join(err, failure)
			for _, address := range taken {
				glog.Infof("No Service can have %s, as another machine answers for it", address)
				h.taken[address] = time.Now()
			}
		}
	}
	return err
}

func (h holdings) hold(ctx context.Context, vm string, addresses []netip.Addr) (taken []netip.Addr, err error) {
	delete(h.held, vm)
	if taken, err = h.network.Hold(ctx, vm, addresses); err == nil {
		h.held[vm] = holding{slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return slices.Contains(taken, address) }), time.Now()}
	}
	return taken, err
}
