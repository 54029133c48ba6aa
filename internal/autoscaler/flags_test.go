package autoscaler

import (
	"slices"
	"testing"
	"time"

	"multipass-autoscaler/internal/config"
)

func TestArgs(t *testing.T) {
	for _, test := range []struct {
		name        string
		launch      time.Duration
		extra, user map[string]string
		want        string
	}{
		{name: "the provision time outlasts our deadline", launch: 20 * time.Minute, want: "--max-node-provision-time=21m0s"},
		{name: "and the autoscaler's cache", launch: time.Minute, want: "--max-node-provision-time=5m0s"},
		{name: "extra flags replace ours", extra: map[string]string{"scan-interval": "3s"}, want: "--scan-interval=3s"},
		{name: "the user's replace those", extra: map[string]string{"v": "1"}, user: map[string]string{"v": "4"}, want: "--v=4"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cfg := &config.Config{Autoscaler: config.Autoscaler{Flags: test.user}}
			cfg.Multipass.Timeouts.Launch = test.launch
			if got := Args(cfg, "cloud-config.yaml", test.extra); !slices.Contains(got, test.want) {
				t.Errorf("%q lacks %s", got, test.want)
			}
		})
	}
}
