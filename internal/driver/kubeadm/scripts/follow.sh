# Tells a worker that the control plane, $ENDPOINT, is now at $ADDRESS.

set_clock
pin_host "$ENDPOINT" "$ADDRESS"

# A pod on the host's network has a copy of /etc/hosts. It is a bind mount, so it must be rewritten in place.
for copy in /var/lib/kubelet/pods/*/etc-hosts; do
  if grep -qsF "$ENDPOINT" "$copy"; then
    content=$(sed -E "s/^[0-9.]+([[:space:]]+$ENDPOINT)/$ADDRESS\1/" "$copy")
    echo "$content" >"$copy"
  fi
done

if [[ -e /etc/kubernetes/kubelet.conf ]]; then
  source restart-system-pods.sh
fi
