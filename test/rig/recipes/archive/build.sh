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

distribution() {
	local suite=$1/dists/bookworm
	mkdir -p "$suite/main/binary-amd64"
	(cd "$1" && apt-ftparchive packages pool) >"$suite/main/binary-amd64/Packages"
	apt-ftparchive -oAPT::FTPArchive::Release::{Codename=bookworm,Components=main,Architectures=amd64} release "$suite" >Release
	gpg --batch --clearsign --output "$suite/InRelease" Release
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

install -D -m 644 -t "$OUT/github/kubernetes-sigs/gateway-api/releases/download/v1.5.1" "$PROGRAMS/standard-install.yaml"

# As at pkgs.k8s.io, the key has expired since the repository was last published.
long_ago=(--batch --passphrase '' --faked-system-time '20200101T000000!')
gpg "${long_ago[@]}" --quick-generate-key Kubernetes ed25519 sign 1y

mkdir -p packages/kubelet/etc/kubernetes/manifests
for programs in "$KUBERNETES"/1.*; do
	version=${programs##*/}
	for name in kubeadm kubectl kubelet; do
		sed "s/@VERSION@/$version/" "$RECIPE/packages/$name/DEBIAN/control" >"packages/$name/DEBIAN/control"
	done
	path=core:/stable:/v${version%.*}/deb
	flat=$OUT/kubernetes/$path
	mkdir -p "$flat/amd64" "$OUT/unexpired/$path"
	for name in kubeadm kubectl kubelet; do
		package "$name" "$flat/amd64" usr/bin "$programs/$name"
	done
	package kubernetes-cni "$flat/amd64" opt/cni/bin "$CONDA"/cni/*
	(cd "$flat" && apt-ftparchive packages amd64) >"$flat/Packages"
	apt-ftparchive release "$flat" >Release

	# Earlier releases of the product need a copy whose key is valid.
	cp -al "$flat/." "$OUT/unexpired/$path"
	gpg --batch --clearsign --output "$OUT/unexpired/$path/InRelease" Release
	cp "$KEY/public.asc" "$OUT/unexpired/$path/Release.key"

	gpg "${long_ago[@]}" --local-user Kubernetes --clearsign --output "$flat/InRelease" Release
	gpg --armor --export Kubernetes >"$flat/Release.key"
done
