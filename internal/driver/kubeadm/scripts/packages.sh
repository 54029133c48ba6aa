# Functions that fetch Kubernetes $VERSION from the package repository $REPOSITORY, through $CACHE if that is set.
#
# apt is not given that repository: it refuses one whose key has expired, and a repository gets a
# renewed key only with a new release. So the chain from the key to each package is checked here.

# download gives up on a transfer that stalls, and tries again unless the server has said that there is no such file.
download() {
  local answer from=("$REPOSITORY$1")
  [[ -z ${CACHE-} ]] || from=(--noproxy '*' --request-target "$REPOSITORY$1" "$CACHE")
  for _ in 1 2 3; do
    answer=$(curl -fsSL --connect-timeout 20 --speed-limit 1 --speed-time 20 -w '%{http_code}' -o "${1##*/}" "${from[@]}") && return
    [[ $answer != 404 ]] || break
  done
  return 1
}

fetch() {
  download "$1" || fail "cannot fetch $REPOSITORY$1; check the network, kubernetesVersion, mirrors.kubernetes and proxy"
}

# fetch_checked PATH SHA256
fetch_checked() {
  fetch "$1"
  [[ $(sha256sum <"${1##*/}") == "$2  -" ]] || fail "$REPOSITORY$1 is not the file that was signed; try again, or check mirrors.kubernetes"
}

# fetch_release takes a good signature, also by a key that has expired.
fetch_release() {
  command -v gpgv >/dev/null || { apt_get update && apt_get install gpgv; }
  fetch Release.key
  sed '/^[-=]/d; /:/d' Release.key | base64 --decode --ignore-garbage >key.gpg || true
  local signed=(--output Release InRelease)
  download InRelease || { fetch Release.gpg && fetch Release && signed=(Release.gpg Release); }
  gpgv --status-fd 1 --keyring "$PWD/key.gpg" "${signed[@]}" >verdict 2>/dev/null || true
  if ! grep -q '^\[GNUPG:\] VALIDSIG' verdict || grep -q '^\[GNUPG:\] BADSIG' verdict; then
    fail "$REPOSITORY${signed[-1]} is not signed by the Release.key beside it; check mirrors.kubernetes and proxy"
  fi
}

# read_index writes "index", with a line for each package, the newest first: NAME VERSION PATH SHA256 DEPENDENCIES.
read_index() {
  local name sum
  fetch_release
  read -r name sum < <(awk 'length($1) == 64 && $3 ~ /^Packages(\.[gx]z)?$/ { print $3, $1 }' Release | sort -r) ||
    fail "$REPOSITORY has no signed list of packages; check mirrors.kubernetes"
  fetch_checked "$name" "$sum"
  /usr/lib/apt/apt-helper cat-file "$name" | awk -v RS= -F '\n' -v arch="$(dpkg --print-architecture)" '{
    split("", field)
    for (i = 1; i <= NF; i++) { colon = index($i, ": "); field[substr($i, 1, colon - 1)] = substr($i, colon + 2) }
    if (field["Architecture"] == arch) print field["Package"], field["Version"], field["Filename"], field["SHA256"], field["Depends"]
  }' | sort -k 2,2Vr >index
}

# newest NAME [PREFIX] prints the index's line for the newest version of a package that starts so.
newest() {
  awk -v name="$1" -v prefix="${2-}" '$1 == name && substr($2, 1, length(prefix)) == prefix { print; found = 1; exit } END { exit !found }' index
}

# choose_packages writes "chosen": the index's lines for Kubernetes, and for what it needs of this repository.
# Where the patch release that was asked for is missing, the newest stands in.
choose_packages() {
  local name
  read_index
  for name in kubeadm kubelet kubectl; do
    newest "$name" "$VERSION-" || newest "$name" "$MINOR." || fail "$REPOSITORY has no $name $MINOR for $(dpkg --print-architecture)"
  done >wanted
  for name in $(cut -d ' ' -f 5- wanted | tr -s ' ,|(' '\n' | sort -u | grep -vxE 'kube(adm|let|ctl)'); do
    newest "$name" || true # It comes from the distribution.
  done | cat wanted - >chosen
}

# fetch_packages leaves the .deb files in the working directory.
fetch_packages() {
  local path sum
  choose_packages
  while read -r _ _ path sum _; do
    fetch_checked "$path" "$sum"
  done <chosen
}

# install_fetched installs those files, and the distribution's packages that its arguments name.
install_fetched() {
  apt_get install --no-install-recommends --allow-downgrades --allow-change-held-packages ./*.deb "$@"
  patiently apt-mark hold kubelet kubeadm kubectl
}
