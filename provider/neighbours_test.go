package provider

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/marks"
)

func (h *harness) setNeighbours(memory config.Size) (told *config.Budget) {
	told = new(config.Budget)
	h.p.note(func() {
		h.p.options.Neighbours = func(used config.Budget) config.Budget {
			*told = used
			return config.Budget{Memory: memory}
		}
	})
	return told
}

func TestOtherClustersTakeFromTheBudget(t *testing.T) {
	run(t, func(c *config.Config) { c.Budget.Memory = 8 * config.GiB }, func(h *harness) {
		_, err := h.p.AwaitControlPlane(h.ctx, true)
		h.must(err)
		h.setNeighbours(4 * config.GiB)
		h.increase("small", 2)
		h.contains(h.untilPhases(Running, Failed)[1].Failure.Message, "other clusters")

		h.open()
		told := h.setNeighbours(6 * config.GiB)
		h.must(h.p.Stop(h.ctx))
		h.equal("what a stopped cluster takes", *told, config.Budget{Disk: 20 * config.GiB})

		h.open()
		told = h.setNeighbours(6 * config.GiB)
		h.runDetached()
		h.refuses(h.startCluster(), ErrNoRoom)
		h.wait(time.Minute)
		h.equal("what a cluster takes that was refused", *told, config.Budget{Disk: 20 * config.GiB})
		h.setNeighbours(4 * config.GiB)
		h.must(h.startCluster())
	})
}

func TestTheNodesOfALivingStoreCannotBeAdopted(t *testing.T) {
	second := t.TempDir()
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		first := filepath.Join(h.stateDir, storeFile)
		h.must(os.WriteFile(first, nil, 0o600))
		h.kill()
		h.locked(func() { clear(h.disk) })
		h.stateDir = second
		h.start()
		h.wait(time.Minute)
		adopted, err := h.p.Adopt()
		h.must(err)
		h.equal("adopted", adopted, []string{})

		h.must(os.Remove(first))
		adopted, err = h.p.Adopt()
		h.must(err)
		h.equal("adopted once that store is gone", adopted, []string{in.Name})
		h.until("the Node names its new store", func(Status) bool { return h.node(in.Name).Annotations[marks.StoreAnnotation] == second })
	})
}

func TestAProviderWithoutItsStoreEndsAndNamesItsVMs(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.open()
		h.locked(func() { h.storeDeleted = true })
		h.contains(fmt.Sprint(h.p.Run(h.ctx)), "These VMs are left: "+in.Name)
	})
}
