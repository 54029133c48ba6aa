package provider

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/provider/store"
)

// TestAStoreOfFormat1OpensWhole reads a sample in which every field of every record is set. A field
// that is renamed or dropped does not come back out.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	file, want, err := store.Open(filepath.Join(dir, storeFile))
	if err != nil || len(want) != 3 || file.Close() != nil {
		t.Fatalf("%d records, %v", len(want), err)
	}

	p, err := Open(Options{Config: testConfig(), StateDir: dir, Machines: fakeMachines{}})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	p.editHeader()
	p.vms.edit(p.instances.edit(p.instances.all()[0].ID).Machine)
	got, err := p.changes()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmp.Transformer("text", func(b []byte) string { return string(b) })); diff != "" {
		t.Error(diff)
	}
	if in := p.Status().Instances[0]; in.Name != "dev-small-k3x7-ab2cd" || in.Phase != Failed {
		t.Errorf("got %+v", in)
	}
}
