package masterkube

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
)

// placeKey is absent where the control plane is on no bridged network.
const placeKey = "its network, which the first of the hosts gives,"

// machineSettings are those that cannot change once the control plane has a VM.
func machineSettings(cfg *config.Config) map[string]string {
	settings := map[string]string{
		"cluster":             cfg.Cluster,
		provider.VersionKey:   cfg.KubernetesVersion,
		"cni":                 cfg.CNI,
		"controlPlane.cpus":   strconv.Itoa(cfg.ControlPlane.CPUs),
		"controlPlane.memory": cfg.ControlPlane.Memory.String(),
		"controlPlane.disk":   cfg.ControlPlane.Disk.String(),
	}
	if at := cfg.ControlPlaneHost(); at.Network != "" {
		settings[placeKey] = at.Network + " of " + cmp.Or(at.ID(), "this machine")
	}
	return settings
}

// initSettings are those that cannot change once kubeadm init has succeeded. They can hold
// secrets, so only digests are kept. Comments and layout in the documents make no difference.
func initSettings(cfg *config.Config) (map[string]string, error) {
	documents, err := kubeadm.Documents(cfg)
	if err != nil {
		return nil, err
	}
	canonical, err := json.Marshal(documents)
	return map[string]string{
		"kubeadm.config":   digest(string(canonical)),
		"kubeadm.initArgs": digest(strings.Join(cfg.Kubeadm.InitArgs, "\n")),
		"kubeadm.patches":  digest(fmt.Sprintf("%q", controlPlanePatches(cfg))),
	}, err
}

// controlPlanePatches are those that no joining node reads.
func controlPlanePatches(cfg *config.Config) map[string]string {
	patches := maps.Clone(cfg.Kubeadm.Patches)
	for name := range cfg.Kubeadm.KubeletPatches() {
		delete(patches, name)
	}
	return patches
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// fix keeps the values from before.
func (r *record) fix(settings map[string]string) {
	maps.Copy(settings, r.Fixed)
	r.Fixed = settings
}

func (r *record) noteHosts(hosts []config.Host) {
	r.Hosts = map[string]string{}
	for _, h := range hosts {
		if !h.Local() {
			r.Hosts[h.SSH] = h.Name
		}
	}
}

// initialized reports whether kubeadm init has succeeded.
func (r *record) initialized() bool { return r != nil && r.Fixed["kubeadm.config"] != "" }

// KeepVersion has a cluster that exists stay on the version that was the default when it was made.
func (c *Cluster) KeepVersion() {
	if r, err := c.readRecord(); err == nil && !c.Config.Source.Sets(provider.VersionKey) {
		c.Config.KubernetesVersion = cmp.Or(r.Fixed[provider.VersionKey], c.Config.KubernetesVersion)
	}
}

// allows names every change that would take a new cluster.
func (r *record) allows(cfg *config.Config, mode Mode) error {
	digests, err := initSettings(cfg)
	if err != nil {
		return err
	}
	for _, h := range cfg.Hosts {
		if was := r.Hosts[h.SSH]; was != "" && was != h.Name {
			return fmt.Errorf("the host at %s is called %s, not %s, and may have VMs under that name; change it back", h.SSH, was, h.Name)
		}
	}
	values := machineSettings(cfg)
	if was := r.Fixed[provider.VersionKey]; r.Complete && was != "" && was != cfg.KubernetesVersion {
		if err := checkUpgrade(cmp.Or(r.Version, was), cfg.KubernetesVersion); err != nil {
			return err
		} else if mode != Upgrade {
			return fmt.Errorf("kubernetesVersion is %s, not %s; change it back, or run `multipass-autoscaler upgrade`", was, cfg.KubernetesVersion)
		}
		delete(values, provider.VersionKey)
	}
	var changes []string
	if was, now := r.Fixed[placeKey], values[placeKey]; r.ControlPlane != "" && (was == "") != (now == "") {
		changes = append(changes, fmt.Sprintf("%s is %s, not %s", placeKey, cmp.Or(was, "Multipass's own"), cmp.Or(now, "Multipass's own")))
	}
	for _, key := range slices.Sorted(maps.Keys(r.Fixed)) {
		if now, ok := values[key]; ok && now != r.Fixed[key] {
			changes = append(changes, fmt.Sprintf("%s is %s, not %s", key, r.Fixed[key], now))
		}
		if now, ok := digests[key]; ok && now != r.Fixed[key] {
			changes = append(changes, key+" differs from what kubeadm init was given")
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return fmt.Errorf("these settings are built into the control plane:\n  %s\nchange them back, or run `multipass-autoscaler down` and then `up`",
		strings.Join(changes, "\n  "))
}

// noteDownloads remembers where the control plane downloads from, and says if the config no longer agrees.
func (s *setup) noteDownloads() {
	mirrors := s.Config.Mirrors
	now := digest(fmt.Sprintf("{%s %s %v} %v", mirrors.Ubuntu, mirrors.Kubernetes, mirrors.Registries, s.Config.Proxy))
	s.record.Downloads = cmp.Or(s.record.Downloads, now)
	if s.record.Downloads != now {
		s.Report.Warn("The new proxy and package mirrors apply to new VMs only. If the control plane cannot pull an image, run `down` and then `up`.")
	}
}
