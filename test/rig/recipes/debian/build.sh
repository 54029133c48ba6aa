# Installs Debian into root/, and downloads into debs/ what guests may add to it later.
installed=systemd,systemd-sysv,dbus,cloud-init,sudo,curl,ca-certificates,gpg,iproute2,procps,kmod,python3,libunwind8
offered='apt-transport-https busybox conntrack containerd ethtool gnupg iptables jq runc socat'

# A machine that runs another release names no mirror for this one, and gets mmdebstrap's default.
mapfile -t mirrors < <(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm')
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
export http_proxy

mkdir -p "$OUT/debs/partial"
mmdebstrap --mode=root --variant=apt --include="$installed" \
	--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' \
	--customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
		-o Dir::Cache::archives=\"\$OUT/debs\" $offered" \
	bookworm "$OUT/root" "${mirrors[@]:0:1}"
