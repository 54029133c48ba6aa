//go:build linux

package programs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox/programs"
	"multipass-autoscaler/internal/tools/sandbox/programs/programstest"
	"multipass-autoscaler/test/must"
)

const autoscalerImage = "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.6"

var kubernetes = []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"}

// bareHost has no programs and an empty cache, whose directory it returns.
func bareHost(t *testing.T) string {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "")
	t.Setenv(programs.KubernetesVariable, "")
	cache, err := statedir.ProgramCache()
	must.Succeed(t, err)
	return cache
}

// install returns a directory of scripts that print a text.
func install(t *testing.T, text string, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+text), 0o700))
	}
	return dir
}

// standIns serves the official images with programs that hold "official NAME".
func standIns(t *testing.T) http.Handler {
	files := map[string]string{}
	for _, name := range append([]string{"etcd", "cluster-autoscaler"}, kubernetes...) {
		files[name] = filepath.Join(t.TempDir(), name)
		must.Succeed(t, os.WriteFile(files[name], []byte("official "+name), 0o600))
	}
	return programstest.Registry(t, programstest.Official(files))
}

func finderAt(mirror string) programs.Finder {
	cfg := config.Default()
	cfg.Mirrors.Registries = map[string]string{"registry.k8s.io": mirror}
	return programs.Finder{Config: cfg}
}

func finderOf(t *testing.T, registry http.Handler) programs.Finder {
	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)
	return finderAt(server.URL)
}

func offline(t *testing.T) programs.Finder {
	return finderOf(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) }))
}

func fetchAutoscaler(t *testing.T, finder programs.Finder) string {
	t.Helper()
	path, err := finder.Autoscaler(t.Context(), autoscalerImage)
	must.Succeed(t, err)
	wantProgram(t, path, "official cluster-autoscaler")
	return path
}

func wantProgram(t *testing.T, path, want string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must.Succeed(t, err)
	info, err := os.Stat(path)
	must.Succeed(t, err)
	if !strings.HasSuffix(string(content), want) || info.Mode()&0o100 == 0 || !filepath.IsAbs(path) {
		t.Errorf("%s has mode %s and holds %q, want a program with %q", path, info.Mode(), content, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantOnlyLocks(t *testing.T, cache string) {
	t.Helper()
	files, err := os.ReadDir(cache)
	must.Succeed(t, err)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".lock" {
			t.Errorf("%s is left in the cache", file.Name())
		}
	}
}

// onLayers changes the answers that carry a layer.
func onLayers(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, layer []byte)) http.Handler {
	registry := standIns(t)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		usual := httptest.NewRecorder()
		registry.ServeHTTP(usual, r)
		if !strings.HasSuffix(usual.Header().Get("Content-Type"), "gzip") {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Length", usual.Header().Get("Content-Length"))
		answer(w, r, usual.Body.Bytes())
	})
}
