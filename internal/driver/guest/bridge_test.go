//go:build unix

package guest

import (
	"errors"
	"os/exec"
	"testing"

	"multipass-autoscaler/test/must"
)

func TestTheBridgedAddressIsThatOfTheOtherInterface(t *testing.T) {
	const (
		first  = "2: enp0s3    inet 10.0.2.15/24 metric 100 brd 10.0.2.255 scope global dynamic enp0s3\n"
		second = "3: enp0s8    inet 192.168.1.57/24 metric 200 brd 192.168.1.255 scope global dynamic enp0s8\n"
		pods   = "4: flannel.1    inet 10.244.1.0/32 scope global flannel.1\n"
		route  = "default via 10.0.2.2 dev enp0s3 proto dhcp metric 100\n"
	)
	for name, c := range map[string]struct{ addresses, routes, want string }{
		"both":                  {first + second + pods, route + "default via 192.168.1.1 dev enp0s8 metric 200\n", "192.168.1.57:22"},
		"in the other order":    {pods + second + first, route, "192.168.1.57:22"},
		"no lease":              {first + pods, route, ""},
		"no default route, yet": {first + second, "", ""},
	} {
		cmd := exec.Command("sh", "-c", `ip() { case $* in *route*) printf %s "$ROUTES" ;; *) printf %s "$ADDRESSES" ;; esac; }; printf 'bridged '; `+FindBridgedAddress)
		cmd.Env = append(cmd.Environ(), "ADDRESSES="+c.addresses, "ROUTES="+c.routes)
		output, err := cmd.Output()
		must.Succeed(t, err)
		got, err := pin{Address: "10.0.2.15:22"}.onBridge(string(output))
		if got.Address != c.want || (c.want == "") != errors.Is(err, ErrNoAnswer) {
			t.Errorf("%s: got %q, %v", name, got.Address, err)
		}
	}
}
