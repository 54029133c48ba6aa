package kubeadm

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func TestRecipeFollowsTheDisk(t *testing.T) {
	recipe := func(edit func(*config.Config)) string {
		cfg := config.Default()
		edit(cfg)
		bootstrap, err := New(Options{Config: cfg, Version: "1.34.3"}, nil)
		must.Succeed(t, err)
		return bootstrap.Recipe(cfg.NodeGroups[0])
	}
	base := recipe(func(*config.Config) {})
	for name, test := range map[string]struct {
		edit func(*config.Config)
		same bool
	}{
		"shape":      {func(c *config.Config) { c.NodeGroups[0].Memory *= 2 }, true},
		"labels":     {func(c *config.Config) { c.NodeGroups[0].Labels = map[string]string{"a": "b"} }, true},
		"join args":  {func(c *config.Config) { c.Kubeadm.JoinArgs = []string{"-v=2"} }, true},
		"image":      {func(c *config.Config) { c.NodeGroups[0].Image = "26.04" }, false},
		"cloud-init": {func(c *config.Config) { c.NodeGroups[0].CloudInit = map[string]any{"a": "b"} }, false},
		"no join":    {func(c *config.Config) { c.NodeGroups[0].Join = false }, false},
		"preload":    {func(c *config.Config) { c.PreloadImages = []string{"nginx"} }, false},
		"registry":   {func(c *config.Config) { c.Mirrors.Registries = map[string]string{"docker.io": "http://m.test"} }, false},
		"proxy":      {func(c *config.Config) { c.Proxy.HTTPS = "http://a:b@proxy.test" }, false},
	} {
		if same := recipe(test.edit) == base; same != test.same {
			t.Errorf("%s: same recipe = %v", name, same)
		}
	}
}

func TestInstallSettings(t *testing.T) {
	cfg := config.Default()
	cfg.PreloadImages = []string{"nginx", "docker.io/library/nginx:latest", "ghcr.io/a/b:1"}
	install, err := newInstall(Options{Config: cfg, Version: "v1.35.2+vendor", ImageRepository: "mirror.test/k8s"})
	if err != nil {
		t.Fatal(err)
	}
	got := append([]string{install.Env["VERSION"], install.Env["REPOSITORY"], install.Env["IMAGES_FROM"]}, install.Args...)
	want := []string{"1.35.2", "https://pkgs.k8s.io/core:/stable:/v1.35/deb/", "mirror.test/k8s", "docker.io/library/nginx:latest", "ghcr.io/a/b:1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, version := range []string{"1.30.9", "", "latest"} {
		if _, err := newInstall(Options{Config: cfg, Version: version}); err == nil {
			t.Errorf("accepted Kubernetes %q", version)
		}
	}
}
