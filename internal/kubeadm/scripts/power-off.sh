# A clone that has booted but not joined is a standby VM, and somebody will wait for its next boot.
# cloud-init takes most of that time, and has nothing left to do but the user's bootcmd.
if [[ -e /etc/cloud/template-name && $(</etc/cloud/template-name) != "$HOSTNAME" && ! -e /etc/kubernetes/kubelet.conf ]] &&
  ! grep -q '^bootcmd:' /var/lib/cloud/instance/user-data.txt; then
  touch /etc/cloud/cloud-init.disabled
fi

# Shut down once the boot is over, so that cloud-init is not cut short. A unit of its own does so,
# which lets this script's result reach the host first.
systemd-run --quiet --no-block --collect --setenv SCRIPT_LOCK="$SCRIPT_LOCK" bash -c '
  timeout 120 systemctl is-system-running --wait
  flock "$SCRIPT_LOCK" sleep 0.2
  systemctl poweroff'
