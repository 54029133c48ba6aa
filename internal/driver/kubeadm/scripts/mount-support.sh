# Installs the snap that Multipass needs for mounts, which it would otherwise fetch anew in every clone.
# A failure shows later, as that of a mount.
exec >&2
command -v snap >/dev/null || exit 0

if [[ -s proxy.env ]]; then
  install -D -m 600 proxy.env /etc/multipass-autoscaler/proxy.env
  mkdir -p /etc/systemd/system/snapd.service.d
  printf '[Service]\nEnvironmentFile=/etc/multipass-autoscaler/proxy.env\n' >/etc/systemd/system/snapd.service.d/20-multipass-autoscaler.conf
  systemctl daemon-reload
  systemctl try-restart snapd.service
fi
timeout "$STEP_SECONDS" bash -c 'snap wait system seed.loaded && { snap list multipass-sshfs || snap install multipass-sshfs; }' || true
