# Pulls the image $NAME from the host, or removes it if $DIGEST is empty.
exec >&2

systemctl start containerd
if [[ -z $DIGEST ]]; then
  exec ctr -n k8s.io images remove "$NAME"
fi

pull=(ctr -n k8s.io images pull --hosts-dir "$PWD/hosts")
# containerd 2 would ask for the manifests of other platforms, which an archive often lacks.
[[ $(ctr images pull --help) != *--skip-metadata* ]] || pull+=(--skip-metadata)
"${pull[@]}" "$NAME" >/dev/null
