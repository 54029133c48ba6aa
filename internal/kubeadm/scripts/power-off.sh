# Shuts down once the boot is over, so that cloud-init is not cut short. A unit of its own does so,
# which lets this script's result reach the host first.
systemd-run --quiet --no-block --collect --setenv SCRIPT_LOCK="$SCRIPT_LOCK" bash -c '
  timeout 120 systemctl is-system-running --wait
  flock "$SCRIPT_LOCK" sleep 0.2
  systemctl poweroff'
