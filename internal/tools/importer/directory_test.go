package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
)

func TestADirectoryWithFilesIsRefusedBeforeAnythingIsRead(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	if _, err := Run(t.Context(), Options{From: []string{"absent.yaml"}, Dir: dir}); err == nil || !strings.Contains(err.Error(), "holds notes.txt") {
		t.Fatalf("got %v", err)
	}
}

func TestAFailedImportLeavesNothing(t *testing.T) {
	parent := t.TempDir()
	_, err := Run(t.Context(), Options{From: []string{"-"}, Stdin: strings.NewReader("---\n" + node("n0", "bad: 'a b'")), Dir: filepath.Join(parent, "a", "b")})
	if left, readErr := os.ReadDir(parent); err == nil || readErr != nil || len(left) > 0 {
		t.Fatalf("got %v, and left %v (%v)", err, left, readErr)
	}
}

func TestAFileThatAppearsMeanwhileIsKeptAndSoIsTheResult(t *testing.T) {
	dir := t.TempDir()
	out, err := claimDir(dir)
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(filepath.Join(dir, scenarioFile), []byte("mine"), 0o600))
	if err = out.write(files{scenarioFile: []byte("imported")}); err == nil {
		t.Fatal("it was written")
	}
	_, staging, _ := strings.Cut(err.Error(), "the result is in ")
	for path, want := range map[string]string{dir: "mine", staging: "imported"} {
		got, err := os.ReadFile(filepath.Join(path, scenarioFile))
		must.Succeed(t, err)
		same(t, path, string(got), want)
	}
}

func TestANameCannotLeaveItsComment(t *testing.T) {
	r := importDump(t, node("n0", ""), `{apiVersion: v1, kind: "X\nsteps: [boom]\u2028\e[2J"}`)
	same(t, "name", r.noted("other kinds"), []string{"X?steps: [boom]??[2J"})
	same(t, "steps", r.steps, []string{"wait until 1h"})
}
