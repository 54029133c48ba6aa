# Has containerd pull through the host. It reads these files at each pull. A default of the user's own stays.

for file in certs.d/*/hosts.toml; do
  if [[ $file != certs.d/_default/* || ! -s /etc/containerd/$file ]]; then
    cmp -s "$file" "/etc/containerd/$file" || install -D -m 644 "$file" "/etc/containerd/$file"
  fi
done
