# Installs Debian into root/, and downloads into debs/ what guests may add to it later.
installed=systemd,systemd-sysv,dbus,cloud-init,sudo,curl,ca-certificates,gpg,iproute2,procps,kmod,python3,libunwind8,tzdata,openssh-server
offered='apt-transport-https busybox conntrack containerd ethtool gnupg iptables jq runc socat'

cp "$RECIPE/bootstrap.sh" "$OUT"
. "$OUT/bootstrap.sh"
mkdir -p "$OUT/debs/partial"
bootstrap "$OUT/root" "$installed" --customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
	-o Dir::Cache::archives=\"\$OUT/debs\" $offered"
