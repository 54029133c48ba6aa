# Makes the layers of the registry's images: NAME.tar, and its digest in NAME.sha256.
cp -a "$DEBIAN/root" root
for deb in "$DEBIAN"/debs/{busybox,conntrack,iptables,lib,netbase}*.deb; do
	dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --keep-directory-symlink
done

# take LAYER PATH... copies from Debian, with the libraries that the programs there load.
take() {
	local libraries
	mapfile -t libraries < <(chroot root find "${@:2}" -type f \( -executable -o -name '*.so*' \) -exec ldd {} + 2>/dev/null |
		grep -oP '\s\K/\S+(?= \(0x)' | sort -u)
	mkdir -p "layers/$1"
	tar -c -C root --dereference "${libraries[@]#/}" | tar -x -C "layers/$1"
	(cd root && cp -a --parents "${@:2}" "../layers/$1")
}

# program PATH FILE makes a layer, named as the file, that holds it at the path.
program() {
	install -D "$2" "layers/${2##*/}/$1"
}

take busybox usr/bin/busybox etc/{passwd,group,protocols} usr/lib/x86_64-linux-gnu/lib{pthread.so.0,resolv.so.2}
mkdir -p layers/busybox/{bin,root}
mkdir -m 1777 layers/busybox/tmp
for applet in $(chroot root busybox --list); do
	ln -s /usr/bin/busybox "layers/busybox/bin/$applet"
done
install "$RECIPE/wget" layers/busybox/bin/wget

take iptables usr/sbin/{xtables-nft-multi,conntrack} usr/lib/x86_64-linux-gnu/xtables
for name in ip{,6}tables{,-save,-restore}; do
	ln -s xtables-nft-multi "layers/iptables/usr/sbin/$name"
done

take python usr/bin/python3{,.11} {etc,usr/lib}/python3.11 $(cd root && echo usr/lib/x86_64-linux-gnu/lib{unwind,gcc_s}*)
mkdir -p layers/python/usr/local/bin
ln -s /usr/bin/python3 layers/python/usr/local/bin/python

for programs in "$KUBERNETES"/1.*; do
	for name in kube-{apiserver,controller-manager,scheduler,proxy}; do
		install -D -t "layers/$name-${programs##*/}/usr/local/bin" "$programs/$name"
	done
done
program usr/local/bin/coredns "$CONDA/coredns"
program coredns "$RECIPE/coredns"
program usr/local/bin/etcd "$PROGRAMS/etcd"
program usr/local/bin/etcdctl "$PROGRAMS/etcdctl"
program usr/local/bin/traefik "$CONDA/traefik"
program usr/bin/local-path-provisioner "$PROGRAMS/local-path-provisioner"
program opt/bin/flanneld "$PROGRAMS/flanneld"
program metrics-server "$PROGRAMS/metrics-server"
program pause "$PROGRAMS/pause"

for layer in layers/*; do
	tar -c -C "$layer" . | tee "$OUT/${layer##*/}.tar" | openssl sha256 -r | head -c 64 >"$OUT/${layer##*/}.sha256"
done
