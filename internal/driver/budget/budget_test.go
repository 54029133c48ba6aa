package budget

import (
	"os"
	"path/filepath"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func TestTheDefaultOfA16GBLaptopHoldsTheControlPlaneAndThreeNodes(t *testing.T) {
	cfg := config.Default()
	for _, reported := range []config.Size{16 * config.GiB, 15200 * config.MiB} {
		if got := memoryShare(reported); got != cfg.ControlPlane.Memory+3*cfg.NodeGroups[0].Memory {
			t.Errorf("%s gives %s", reported, got)
		}
	}
}

func TestTheDiskShareOutlastsWhatOurOwnVMsTake(t *testing.T) {
	ours := []claim{{Used: config.Budget{Disk: 30 * config.GiB}, DiskShare: 90 * config.GiB}}
	for name, test := range map[string]struct {
		free, want config.Size
		claims     []claim
	}{
		"a first cluster":                    {free: 100, want: 90},
		"its VMs have taken some":            {free: 88, want: 90, claims: ours},
		"something else has filled the disk": {free: 10, want: 39, claims: ours},
		"a full disk is not no limit":        {free: 0, want: 1},
	} {
		if got := diskShare(test.free*config.GiB, test.claims); got != test.want*config.GiB {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestClustersShareOnlyTheDefaults(t *testing.T) {
	home, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	store := filepath.Join(first, "store.db")
	must.Succeed(t, os.WriteFile(store, nil, 0o600))
	ownLimit, err := config.Parse([]byte("budget: {memory: 4Gi}"), ".")
	must.Succeed(t, err)
	used := config.Budget{CPUs: 2, Memory: 2 * config.GiB, Disk: 10 * config.GiB}
	want := func(what string, got, want config.Budget) {
		if got != want {
			t.Errorf("%s: got %+v, want %+v", what, got, want)
		}
	}

	want("alone", Neighbours(config.Default(), first)(used), config.Budget{})
	want("a second", UsedByOthers(config.Default(), second), config.Budget{Memory: used.Memory, Disk: used.Disk})
	want("one with its own limit", UsedByOthers(ownLimit, second), config.Budget{Disk: used.Disk})
	must.Succeed(t, os.Remove(store))
	want("with the first one's store gone", UsedByOthers(config.Default(), second), config.Budget{})
	if Release(first); os.Remove(home) != nil {
		t.Error("the last claim has left files behind")
	}
}
