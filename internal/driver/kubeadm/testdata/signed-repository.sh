# Makes the repository of Kubernetes 1.34 in ./repository, under a key that has expired.
mkdir -m 700 gnupg
export GNUPGHOME=$PWD/gnupg MINOR=1.34 REPOSITORY=file://$PWD/repository/
trap 'gpgconf --kill gpg-agent' EXIT
long_ago=(gpg --batch --yes --passphrase '' --faked-system-time '20200101T000000!')

# package NAME VERSION [DEPENDENCIES] adds it for this machine, and for another kind.
package() {
  local arch file
  for arch in alpha "$(dpkg --print-architecture)"; do
    file=$arch/$1_$2.deb
    mkdir -p "repository/$arch"
    if [[ $arch == alpha ]]; then echo foreign; else echo "$1 $2"; fi >"repository/$file"
    printf 'Package: %s\nVersion: %s\nArchitecture: %s\nDepends: %s\nFilename: %s\nSHA256: %s\nDescription: A\n b: c\n\n' \
      "$1" "$2" "$arch" "${3-}" "$file" "$(sha256sum <"repository/$file" | cut -c -64)"
  done
}

mkdir repository
{
  for version in 1.34.{9,10,1}-1.1; do
    package kubeadm "$version"
    package kubectl "$version"
    package kubelet "$version" 'iptables (>= 1.4.21),kubernetes-cni (>= 1.2.0)'
  done
  package kubernetes-cni 1.7.1-1.1
  package cri-tools 1.34.0-1.1
} | gzip >repository/Packages.gz
printf 'MD5Sum:\n %s 0 Packages.gz\nSHA256:\n %s 0 Packages.gz\n' \
  "$(md5sum <repository/Packages.gz | cut -c -32)" "$(sha256sum <repository/Packages.gz | cut -c -64)" >repository/Release

"${long_ago[@]}" --quick-generate-key Packages ed25519 sign 1y
"${long_ago[@]}" --clearsign --output repository/InRelease repository/Release
gpg --armor --export >repository/Release.key
