# Fails if cloud-init did, which `multipass launch` does not report.
exec >&2

status=0
cloud-init status --wait --long || status=$?
# 2 means warnings only.
if ((status != 0 && status != 2)); then
  tail -n 40 /var/log/cloud-init-output.log | grep -v '^ci-info:' || true
  fail "cloud-init failed at the first boot; check the group's cloudInit, mirrors and proxy"
fi
