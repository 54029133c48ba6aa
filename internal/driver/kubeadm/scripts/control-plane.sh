# Makes this guest a control plane at $ADDRESS, or moves the one that it is, and prints the admin
# kubeconfig. Its arguments go to kubeadm init, and $SERVICES is the range of Services. It is safe to run again after an interruption.

readonly address_file=/etc/kubernetes/advertised-address

# A pod that calls a Service before kube-proxy has its rules would be stuck with that route for 30 s, and CoreDNS
# often does. If its first packets are dropped, the next ones get through.
drop_early_service_calls() {
  printf '[Service]\nExecStartPre=-ip rule add priority 30000 iif cni0 to %s blackhole\n' "$SERVICES" >unit.conf
  install -D -m 644 unit.conf /etc/systemd/system/kubelet.service.d/26-multipass-autoscaler.conf
}

initialize() {
  if [[ $EXISTING == true ]]; then
    echo "error: $address_file is missing, but this cluster was once complete; write the guest's old address into it" >&2
    exit 1
  fi
  systemctl start containerd
  if [[ -e /etc/kubernetes/pki/ca.crt ]]; then
    kubeadm reset --force
  fi
  drop_early_service_calls
  # init would only warn of a field that it does not know.
  kubeadm config validate --config kubeadm.yaml
  kubeadm init --config kubeadm.yaml --skip-token-print --skip-certificate-key-print "$@"
  # For `multipass exec VM -- sudo kubectl`.
  install -d -m 700 /root/.kube
  ln -sf /etc/kubernetes/admin.conf /root/.kube/config
}

# move rewrites all that holds the old address. etcd keeps its data.
move() {
  systemctl stop kubelet
  rm -f /etc/kubernetes/pki/{apiserver,etcd/server,etcd/peer}.{crt,key}
  kubeadm init phase certs all --config kubeadm.yaml
  kubeadm init phase etcd local --config kubeadm.yaml
  kubeadm init phase control-plane all --config kubeadm.yaml
  sed -i "s#server: https://.*#server: https://$ADDRESS:6443#" /etc/kubernetes/{kubelet,controller-manager,scheduler}.conf
  source restart-system-pods.sh
}

{
  set_clock
  source registries.sh
  # Here the name never needs to change.
  pin_host "$ENDPOINT" 127.0.0.1
  # Left open, kubeadm would ask the internet.
  sed -i "s/^kubernetesVersion: installed$/kubernetesVersion: $(kubeadm version -o short)/" kubeadm.yaml

  if [[ ! -s $address_file ]]; then
    initialize "$@"
  elif [[ $(<"$address_file") != "$ADDRESS" ]]; then
    move
  fi
  echo "$ADDRESS" >"$address_file.new"
  sync -f /etc/kubernetes
  mv "$address_file.new" "$address_file"
  sync /etc/kubernetes
} >&2

cat /etc/kubernetes/admin.conf
