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

// settle has each guest hold what it is to, and asks it now and then whether it has had to drop an address.
func (h holdings) settle(ctx context.Context, guests []string, wanted map[string][]netip.Addr) (err error) {
	// One that was out of reach may have booted again.
	maps.DeleteFunc(h.held, func(vm string, _ holding) bool { return !slices.Contains(guests, vm) })
	for _, vm := range guests {
		has, known := h.held[vm]
		if !known || !slices.Equal(has.addresses, wanted[vm]) || len(has.addresses) > 0 && time.Since(has.checked) > checkInterval {
			err = errors.Join(err, h.hold(ctx, vm, wanted[vm]))
		}
	}
	return err
}

func (h holdings) hold(ctx context.Context, vm string, addresses []netip.Addr) error {
	delete(h.held, vm)
	taken, err := h.network.Hold(ctx, vm, addresses)
	if err != nil {
		return err
	}
	for _, address := range taken {
		glog.Infof("No Service can have %s, as another machine answers for it", address)
		h.taken[address] = time.Now()
	}
	h.held[vm] = holding{slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return slices.Contains(taken, address) }), time.Now()}
	return nil
}
