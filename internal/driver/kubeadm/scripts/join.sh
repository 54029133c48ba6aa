# Joins the cluster that join.json describes. The arguments are for kubeadm.
#
#   NODE                             the name of the Node
#   ENDPOINT_HOST, ENDPOINT_ADDRESS  the API server's name and, if DNS does not know it, its address
#   HUGE_PAGES                       words of the form SIZE_IN_KIB:COUNT
exec >&2

set_clock
# A guest that was suspended has gathered no entropy since, and is about to make keys. 0x5207 is RNDRESEEDCRNG.
perl -e 'open my $pool, ">", "/dev/urandom" or die; syswrite $pool, <STDIN>; ioctl $pool, 0x5207, 0' <entropy
source registries.sh
[[ -z $ENDPOINT_ADDRESS ]] || pin_host "$ENDPOINT_HOST" "$ENDPOINT_ADDRESS"

# The kubelet counts huge pages when it starts, and the kernel forgets them at each boot.
for pool in $HUGE_PAGES; do
  setting=/sys/kernel/mm/hugepages/hugepages-${pool%:*}kB/nr_hugepages
  echo "w $setting - - - - ${pool#*:}" >"/etc/tmpfiles.d/multipass-autoscaler-hugepages-${pool%:*}.conf"
  if ! echo "${pool#*:}" >"$setting" || [[ $(<"$setting") != "${pool#*:}" ]]; then
    echo "The guest cannot set aside ${pool#*:} huge pages of ${pool%:*} KiB. Ask for fewer or smaller ones, or give the group more memory."
    exit 1
  fi
done

# A node that has its certificate needs nothing more from kubeadm, even if that was cut short.
if [[ -s /etc/kubernetes/kubelet.conf && -s /var/lib/kubelet/pki/kubelet-client-current.pem ]]; then
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
  exec systemctl start kubelet
fi

if [[ -e /etc/kubernetes/pki/ca.crt || -e /etc/kubernetes/bootstrap-kubelet.conf ]]; then
  systemctl start containerd
  kubeadm reset --force
fi

# The kubelet renews its certificate by moving this link.
if [[ -s kubelet.pem ]]; then
  install -D -m 600 kubelet.pem /var/lib/kubelet/pki/kubelet-client-first.pem
  ln -sf /var/lib/kubelet/pki/kubelet-client-{first,current}.pem
fi

# The kubelet would sign its own serving certificate too, but with two new RSA keys, which take half of its start.
(
  umask 077
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -keyout kubelet.key -out kubelet.crt \
    -subj "/CN=$NODE" -addext "subjectAltName=DNS:$NODE" -addext extendedKeyUsage=serverAuth 2>/dev/null
) && install -D -m 600 -t /var/lib/kubelet/pki kubelet.key kubelet.crt

# SSH can answer before containerd does. Only the kubelet needs it, and systemd makes that wait.
# kubeadm refuses "all" beside any other name.
if [[ ${*,,} =~ --ignore-preflight-errors[=\ ]all(\ |$) ]]; then
  systemctl start containerd
else
  set -- "$@" --ignore-preflight-errors=CRI,ContainerRuntimeVersion
fi

kubeadm join --config join.json "$@" &
join=$!
# kubeadm has minutes for a slow kubelet, and would spend them on one that keeps exiting too.
{
  systemctl reset-failed kubelet || true # An image's own kubelet has been exiting since the boot.
  while sleep 3; do
    (($(systemctl show --value --property NRestarts kubelet) < 5)) || kill "$join"
  done
} &
watch=$!
trap 'kill "$watch" || true' EXIT

if ! wait "$join"; then
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
  # kubeadm does not know why a kubelet exits, as when it refuses a flag.
  journalctl --boot --unit kubelet --lines 100 --no-pager --quiet --output cat
  exit 1
fi
