# Makes the package repositories: the distribution's, with containerd 2 or 1, and one laid out like pkgs.k8s.io.
mkdir -m 700 gnupg
export GNUPGHOME=$PWD/gnupg
trap 'gpgconf --kill gpg-agent' EXIT
gpg --batch --import "$KEY/secret.asc"

# package NAME REPOSITORY DIRECTORY FILE... adds the files to packages/NAME and builds it.
package() {
	install -D -t "packages/$1/$3" "${@:4}"
	dpkg-deb -Znone --root-owner-group --build "packages/$1" "$2"
}

# release DIRECTORY [OPTION...] signs the indexes below the directory.
release() {
	apt-ftparchive "${@:2}" release "$1" >Release
	gpg --batch --clearsign --output "$1/InRelease" Release
}

distribution() {
	local suite=$1/dists/bookworm
	mkdir -p "$suite/main/binary-amd64"
	(cd "$1" && apt-ftparchive packages pool) >"$suite/main/binary-amd64/Packages"
	release "$suite" -oAPT::FTPArchive::Release::{Codename=bookworm,Components=main,Architectures=amd64}
}

cp -r --no-preserve=mode "$RECIPE/packages" .
chmod +x packages/*/DEBIAN/postinst

for name in ubuntu ubuntu-containerd1; do
	install -D -m 644 -t "$OUT/$name/pool" "$DEBIAN"/debs/*.deb
done
rm "$OUT"/ubuntu/pool/containerd_*.deb
package containerd "$OUT/ubuntu/pool" usr/bin "$PROGRAMS"/{containerd,containerd-shim-runc-v2,ctr}
distribution "$OUT/ubuntu"
distribution "$OUT/ubuntu-containerd1"

flat=$OUT/kubernetes/core:/stable:/v1.34/deb
mkdir -p "$flat/amd64" packages/kubelet/etc/kubernetes/manifests
for name in kubeadm kubectl kubelet; do
	package "$name" "$flat/amd64" usr/bin "$CONDA/$name"
done
package kubernetes-cni "$flat/amd64" opt/cni/bin "$CONDA"/cni/*
(cd "$flat" && apt-ftparchive packages amd64) >"$flat/Packages"
release "$flat"
cp "$KEY/public.asc" "$flat/Release.key"
