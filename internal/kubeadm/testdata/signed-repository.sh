# Makes the repository of Kubernetes 1.34 in ./repository, under a key that has expired.
mkdir -m 700 gnupg
export GNUPGHOME=$PWD/gnupg MINOR=1.34 REPOSITORY=file://$PWD/repository/
trap 'gpgconf --kill gpg-agent' EXIT
long_ago=(gpg --batch --yes --passphrase '' --faked-system-time '20200101T000000!')

# package NAME VERSION [DEPENDENCIES]
package() {
  echo "$1 $2" >"repository/$1_$2.deb"
  printf 'Package: %s\nVersion: %s\nArchitecture: %s\nDepends: %s\nFilename: %s\nSHA256: %s\n\n' \
    "$1" "$2" "$(dpkg --print-architecture)" "${3-}" "$1_$2.deb" "$(sha256sum <"repository/$1_$2.deb" | cut -c -64)"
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
} >repository/Packages
printf 'SHA256:\n %s 0 Packages\n' "$(sha256sum <repository/Packages | cut -c -64)" >repository/Release

"${long_ago[@]}" --quick-generate-key Packages ed25519 sign 1y
"${long_ago[@]}" --clearsign --output repository/InRelease repository/Release
gpg --armor --export >repository/Release.key
