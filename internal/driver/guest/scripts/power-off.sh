# Readies the guest for a shutdown and, if $FROM_INSIDE is true, begins one.

# A clone that has booted but not joined is a standby VM, and somebody will wait for its next boot.
# cloud-init takes most of that time, and has nothing left to do but the user's bootcmd.
if [[ -e /etc/cloud/template-name && $(</etc/cloud/template-name) != "$HOSTNAME" && ! -e /etc/kubernetes/kubelet.conf ]] &&
  ! grep -q '^bootcmd:' /var/lib/cloud/instance/user-data.txt; then
  touch /etc/cloud/cloud-init.disabled
fi

# cloud-init must not be cut short.
timeout "$STEP_SECONDS" systemctl is-system-running --wait >&2 || true

# A unit of its own shuts down, which lets this script's result reach the host first.
if [[ $FROM_INSIDE == true ]]; then
  systemd-run --quiet --no-block --collect --setenv SCRIPT_LOCK="$SCRIPT_LOCK" bash -c '
    flock "$SCRIPT_LOCK" sleep 0.2
    systemctl poweroff'
fi
