# bootstrap DIRECTORY PACKAGES [OPTION...] installs Debian from this machine's own mirror.
bootstrap() {
	local mirrors http_proxy
	# A machine that runs another release names no mirror for this one, and gets mmdebstrap's default.
	mapfile -t mirrors < <(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm')
	http_proxy=$(printenv http_proxy || true)
	eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
	http_proxy=$http_proxy mmdebstrap --mode=root --variant=apt --include="$2" \
		--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' "${@:3}" bookworm "$1" "${mirrors[@]:0:1}"
}
