#!/usr/bin/env bash
# Usage: dist.sh VERSION OS/ARCH...   `make dist` runs it from the root of the repository.
set -euo pipefail
umask 022

name=multipass-autoscaler
version=$1
shift
dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Before minutes of compiling.
need() {
	command -v "$1" >/dev/null || { echo "make dist needs $1: install it, or leave $2 out of PLATFORMS." >&2; exit 1; }
}
if [[ $* == *windows/* ]]; then need zip windows; fi
if [[ $* == *linux/* ]]; then need dpkg-deb linux; fi

add_docs() {
	mkdir -p "$1"
	git ls-files -z LICENSE CHANGELOG.md README.md docs examples | tar -c --null -T - -f - | tar -x -C "$1" -f -
}

archive() {
	local base=$1 os=$2
	add_docs "$stage/$base"
	if [[ $os == windows ]]; then
		cp "$stage/$base/$name.exe" "$stage/$base/kubectl-pyflame.exe" # A zip file holds no link that Windows honours.
		(cd "$stage" && zip -qr "$dist/$base.zip" "$base")
	else
		ln -s $name "$stage/$base/kubectl-pyflame"
		tar -cz --owner=0 --group=0 -C "$stage" -f "$dist/$base.tar.gz" "$base"
	fi
}

deb() {
	local base=$1 arch=$2 root=$stage/deb-$2
	mkdir -p "$root/DEBIAN" "$root/usr/bin"
	cp -P "$stage/$base/$name" "$stage/$base/kubectl-pyflame" "$root/usr/bin"
	add_docs "$root/usr/share/doc/$name"
	sed -e "s/@VERSION@/$version/" -e "s/@ARCH@/$arch/" packaging/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/${name}_${version}_$arch.deb" >/dev/null
}

mkdir -p "$dist"
rm -f "$dist/$name"_* "$dist/SHA256SUMS"
for platform in "$@"; do
	echo "Building for $platform" >&2
	os=${platform%/*} arch=${platform#*/}
	base=${name}_${version}_${os}_$arch
	# shellcheck disable=SC2086 # BUILD_FLAGS is a list of words.
	GOOS=$os GOARCH=$arch go build $BUILD_FLAGS -ldflags "$LINK_FLAGS" -o "$stage/$base/" ./cmd/$name
	archive "$base" "$os"
	if [[ $os == linux ]]; then deb "$base" "$arch"; fi
done
cd "$dist"
shasum -a 256 "$name"_* | tee SHA256SUMS
