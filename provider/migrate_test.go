package provider

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/store"
	"multipass-autoscaler/test/must"
)

// openSample opens a copy of a state directory in testdata.
func openSample(t *testing.T, sample string, cfg *config.Config) *Provider {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", sample))))
	p, err := Open(Options{Config: cfg, StateDir: dir, Drivers: fakeDrivers{}.all()})
	must.Succeed(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

// stored closes a provider, and returns the records in its file, which must be of the current format.
func stored(t *testing.T, p *Provider) map[string]string {
	t.Helper()
	must.Succeed(t, p.Close())
	file, records, err := store.Open(filepath.Join(p.stateDir, storeFile))
	must.Succeed(t, err)
	defer file.Close()
	if file.Outdated() {
		t.Error("the file is still of format 1")
	}
	text := map[string]string{}
	for key, record := range records {
		text[key] = string(record)
	}
	return text
}

// The samples have every field of every record set, so one that is renamed or dropped does not come back out.
func TestAStoreOfEachFormatOpensWhole(t *testing.T) {
	want := stored(t, openSample(t, "format-2", testConfig()))
	if len(want) != 3 {
		t.Fatalf("the sample has %d records", len(want))
	}

	p := openSample(t, "format-2", testConfig())
	must.Succeed(t, p.update(func() error {
		p.editHeader()
		p.machines.edit(p.instances.edit(p.instances.all()[0].ID).Machine)
		return nil
	}))
	if diff := cmp.Diff(want, stored(t, p)); diff != "" {
		t.Errorf("format 2, written again: %s", diff)
	}

	// Format 1 has neither of these.
	const name = machinePrefix + "dev-small-k3x7-ab2cd"
	want[name] = strings.NewReplacer(`"host":"attic",`, "", `,"selfJoining":true`, "", `"endpoint":"10.77.0.50",`, "").Replace(want[name])
	if diff := cmp.Diff(want, stored(t, openSample(t, "format-1", testConfig()))); diff != "" {
		t.Errorf("format 1, migrated: %s", diff)
	}
}

func TestEachMachineOfFormat1CarriesOnWhereItWas(t *testing.T) {
	type result struct {
		State    lifecycle.State
		Goal     lifecycle.Goal
		Owes     lifecycle.Debts
		Endpoint string
	}
	const address, node = "10.0.0.2", `"role": "node", "stage": "prepared", "exposed": true`
	vm, vmAndNode := lifecycle.Debts{VM: true}, lifecycle.Debts{VM: true, Node: true}
	for name, test := range map[string]struct {
		machine, instance string
		phase             Phase
		want              result
	}{
		"planned":       {`"role": "node", "stage": "planned"`, ``, Pending, result{lifecycle.Planned, lifecycle.GoalRun, lifecycle.Debts{}, ""}},
		"creating":      {`"role": "node", "stage": "creating"`, ``, Pending, result{lifecycle.Launching, lifecycle.GoalRun, vm, ""}},
		"cloned":        {`"role": "node", "stage": "cloned"`, ``, Pending, result{lifecycle.Resizing, lifecycle.GoalRun, vm, ""}},
		"joining":       {node + `, "invited": true`, ``, Joining, result{lifecycle.Joining, lifecycle.GoalRun, lifecycle.Debts{VM: true, Node: true, Token: true}, address}},
		"running":       {node, ``, Running, result{lifecycle.Serving, lifecycle.GoalRun, vmAndNode, address}},
		"behind":        {node, ``, Running, result{lifecycle.Serving, lifecycle.GoalRun, vmAndNode, ""}},
		"stopping":      {node, `, "parked": true`, Running, result{lifecycle.Serving, lifecycle.GoalStop, vmAndNode, address}},
		"starting":      {node, `, "waking": true`, Stopped, result{lifecycle.Stopped, lifecycle.GoalStart, vmAndNode, address}},
		"forced":        {node, `, "force": true`, Draining, result{lifecycle.Draining, lifecycle.GoalForceRemove, vmAndNode, address}},
		"deleted":       {node + `, "doomed": true, "gone": true`, ``, Draining, result{lifecycle.Removing, lifecycle.GoalRemove, lifecycle.Debts{Node: true}, address}},
		"standby":       {`"role": "standby", "stage": "prepared", "dormant": true`, ``, Gone, result{lifecycle.Standby, lifecycle.GoalStop, vm, ""}},
		"half-template": {`"role": "template", "stage": "installed", "dormant": true`, ``, Gone, result{lifecycle.Sealing, lifecycle.GoalStop, vm, ""}},
		"template":      {`"role": "template", "stage": "prepared", "dormant": true`, ``, Gone, result{lifecycle.Cloneable, lifecycle.GoalStop, vm, ""}},
		"control-plane": {`"role": "control-plane", "stage": "prepared"`, ``, Gone, result{lifecycle.Leading, lifecycle.GoalRun, vm, address}},
	} {
		options := Options{Config: testConfig(), StateDir: t.TempDir(), Drivers: fakeDrivers{}.all()}
		must.Succeed(t, statedir.WriteFile(statedir.Record(options.StateDir), []byte(`{"address": "`+address+`", "behind": ["behind"]}`)))
		records := map[string][]byte{
			headerKey:            []byte(`{}`),
			machinePrefix + name: fmt.Appendf(nil, `{"name": %q, "group": "small", "instance": "a", %s}`, name, test.machine),
			instancePrefix + "a": fmt.Appendf(nil, `{"history": [{"phase": %q}]%s}`, test.phase, test.instance),
		}
		must.Succeed(t, migrate(records, options))
		m := decode[lifecycle.Machine](records[machinePrefix+name])
		if diff := cmp.Diff(test.want, result{m.State, m.Goal, m.Owes, m.Endpoint}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOnlyAProviderThatOpensMigratesTheFile(t *testing.T) {
	options := Options{Config: testConfig(), StateDir: t.TempDir(), Drivers: fakeDrivers{}.all()}
	must.Succeed(t, os.CopyFS(options.StateDir, os.DirFS("testdata/format-1")))
	_, err := Inventory(options)
	must.Succeed(t, err)
	options.Config.Cluster = "other"
	if _, err := Open(options); err == nil {
		t.Fatal("it opens for another cluster")
	}
	before, _ := os.ReadFile("testdata/format-1/" + storeFile)
	if after, err := os.ReadFile(filepath.Join(options.StateDir, storeFile)); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the file has changed: %v", err)
	}
}

func TestAStandbyVMOfFormat1IsKeptOnlyIfItsConfigIsTheSame(t *testing.T) {
	for name, test := range map[string]struct {
		saved      time.Duration
		record     string
		wantRecipe string
	}{
		"untouched":    {-time.Hour, `{"complete": true, "configFile": %q}`, "24.04true"},
		"edited since": {time.Hour, `{"complete": true, "configFile": %q}`, "old"},
		"another file": {-time.Hour, `{"complete": true, "configFile": "other", "unused": %q}`, "old"},
		"half made":    {-time.Hour, `{"configFile": %q}`, "old"},
	} {
		options := Options{Config: testConfig(), StateDir: t.TempDir(), Drivers: fakeDrivers{}.all()}
		file := filepath.Join(options.StateDir, "config.yaml")
		options.Config.Source.File = file
		must.Succeed(t, errors.Join(os.WriteFile(file, nil, 0o600), os.Chtimes(file, time.Time{}, time.Now().Add(test.saved))))
		must.Succeed(t, statedir.WriteFile(statedir.Record(options.StateDir), fmt.Appendf(nil, test.record, file)))
		records := map[string][]byte{
			headerKey:           []byte(`{}`),
			machinePrefix + "a": []byte(`{"name": "a", "group": "small", "role": "standby", "stage": "prepared", "recipe": "old"}`),
		}
		must.Succeed(t, migrate(records, options))
		if got := decode[lifecycle.Machine](records[machinePrefix+"a"]).Recipe; got != test.wantRecipe {
			t.Errorf("%s: the recipe is %s, want %s", name, got, test.wantRecipe)
		}
	}
}
