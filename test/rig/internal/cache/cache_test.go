//go:build e2e && linux

package cache_test

import (
	"os"
	"path/filepath"
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig/internal/cache"
	"multipass-autoscaler/test/rig/internal/lock"
)

// build runs recipes that do nothing but for the one script, from a new checkout.
func build(t *testing.T, recipe, script string) cache.Results {
	t.Helper()
	recipes := t.TempDir()
	for _, name := range []string{"key", "debian", "conda", "programs", "kubernetes", "ubuntu", "disk", "archive", "layers"} {
		must.Succeed(t, os.Mkdir(filepath.Join(recipes, name), 0o755))
		must.Succeed(t, os.WriteFile(filepath.Join(recipes, name, "build.sh"), nil, 0o644))
	}
	must.Succeed(t, os.WriteFile(filepath.Join(recipes, recipe, "build.sh"), []byte(script), 0o644))
	results, err := cache.Build(recipes, cache.Options{})
	must.Succeed(t, err)
	return results
}

func TestResultsFollowRecipesNotCheckouts(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	first := build(t, "key", "# one")
	if same := build(t, "key", "# one"); same != first {
		t.Errorf("the same recipes gave %v and %v", first, same)
	}
	if changed := build(t, "key", "# two"); changed.Disk == first.Disk || changed.Archive == first.Archive || changed.Layers != first.Layers {
		t.Errorf("a new key must renew the disk and the archive alone; got %v, then %v", first, changed)
	}
}

func TestNoProcessOutlastsItsRecipe(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	results := build(t, "disk", `exec 9>"$OUT/held"; flock 9; sleep 60 &>/dev/null &`)
	held, err := lock.Try(filepath.Join(results.Disk, "held"), os.O_RDONLY)
	if err != nil {
		t.Fatal("the recipe's child lives on:", err)
	}
	held.Close()
}
