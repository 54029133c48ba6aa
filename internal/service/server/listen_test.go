package server

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func TestTwoClustersLiveSideBySideAndKeepTheirPorts(t *testing.T) {
	first, o := start(t, options(t, "")), options(t, "")
	second := start(t, o)
	address := second.Address()
	if address == first.Address() {
		t.Fatalf("both listen at %s", address)
	}
	first.stop(t)
	second.stop(t)

	again := start(t, o)
	if again.Address() != address {
		t.Errorf("moved from %s to %s", address, again.Address())
	}
	again.stop(t)

	occupy(t, address)
	if err := refresh(t, start(t, o).autoscaler(t)); err != nil {
		t.Errorf("with its port taken: %v", err)
	}
}

func TestAConfiguredPortThatIsTakenIsRefused(t *testing.T) {
	taken := occupy(t, "127.0.0.1:0").Addr().String()
	for key, text := range map[string]string{"set listen": "listen: " + taken, "set metrics.listen": anyPortConfig + "metrics: {listen: '" + taken + "'}"} {
		o := options(t, text)
		if _, err := Open(o); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("got %v, want %q in it", err, key)
		}
		o.Config = options(t, anyPortConfig).Config
		start(t, o) // The store is free again.
	}
}

func TestMetricsWithNoAddressStayOnLoopback(t *testing.T) {
	o := options(t, anyPortConfig)
	o.Config.Metrics.Listen = ""
	if url := start(t, o).MetricsURL(); !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Errorf("the metrics are at %s", url)
	}
}

func TestAConfiguredAddressThatIsAwayIsWaitedFor(t *testing.T) {
	s, err := Open(options(t, anyPortConfig))
	must.Succeed(t, err)
	// An address that cannot be bound for a while stands in for one that is away.
	blocker, away := s.cloudListener, s.Address()
	defer blocker.Close()
	s.cloudListener = nil
	r := run(t, s)
	sandboxtest.Eventually(t, func() error {
		if !strings.Contains(strings.Join(s.Problems(), ""), away) {
			return errors.New("no problem is reported")
		}
		return nil
	})
	r.admin(t)
	must.Succeed(t, blocker.Close())
	sandboxtest.Eventually(t, func() error { return refreshWith(t, s.CloudConfig()) })
	if problems := s.Problems(); len(problems) > 0 {
		t.Errorf("still reported: %v", problems)
	}
}

func TestTheLoopbackAddressTakesTheAutoscalersCalls(t *testing.T) {
	s := start(t, options(t, anyPortConfig))
	c := s.CloudConfig()
	c.Address = s.LoopbackAddress()
	must.Succeed(t, refreshWith(t, c))
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()
	for _, plaintext := range []bool{false, true} {
		o := options(t, "listen: unix:"+path)
		o.Plaintext = plaintext
		s := start(t, o)
		if _, err := Open(options(t, "listen: unix:"+path)); err == nil {
			t.Error("another cluster took the socket")
		}
		if err := refresh(t, s.autoscaler(t)); err != nil {
			t.Errorf("plaintext %v: %v", plaintext, err)
		}
		s.stop(t)
	}

	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Open(options(t, "listen: unix:"+path))
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != "mine" {
		t.Errorf("over a regular file: %v, and it holds %q", err, kept)
	}
}

func TestPlaintextIsForThisHostOnly(t *testing.T) {
	for listen, allowed := range map[string]bool{
		"": true, "127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, "unix:/s": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "localhost.example:1": false,
	} {
		if err := checkPlaintext(listen); (err == nil) != allowed {
			t.Errorf("%q: %v", listen, err)
		}
	}
}

func TestAdvertisedAddress(t *testing.T) {
	for _, test := range []struct{ config, remembered, want string }{
		{config: "advertiseAddress: laptop.example", want: "laptop.example:8086"},
		{config: "advertiseAddress: laptop.example", remembered: "4000\n", want: "laptop.example:4000"},
		{config: "{advertiseAddress: 'laptop.example:1', listen: ':2'}", want: "laptop.example:1"},
		{config: "{advertiseAddress: '2001:db8::1', listen: ':2'}", remembered: "4000", want: "[2001:db8::1]:2"},
		{config: "listen: 192.0.2.1:2", want: "192.0.2.1:2"},
		{config: "listen: 192.0.2.1:0", remembered: "4000", want: "192.0.2.1:4000"},
		{config: "listen: 192.0.2.1:0"},
		{config: "listen: 0.0.0.0:2"},
		{config: ""},
	} {
		o := options(t, test.config)
		if err := os.WriteFile(filepath.Join(o.StateDir, portFile), []byte(test.remembered), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := AdvertisedAddress(o.Config, o.StateDir); got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%q: got %q, %v; want %q", test.config, got, err, test.want)
		}
	}
}
