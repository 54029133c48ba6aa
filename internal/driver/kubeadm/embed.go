package kubeadm

import "embed"

var (
	//go:embed scripts/run.sh
	runScript string
	//go:embed scripts/library.sh
	libraryScript string
	//go:embed scripts/first-boot.sh
	firstBootScript string
	//go:embed scripts/install.sh
	installScript string
	//go:embed scripts/apt.sh
	aptScript string
	//go:embed scripts/packages.sh
	packagesScript string
	//go:embed scripts/mount-support.sh
	mountSupportScript string
	//go:embed scripts/seal.sh
	sealScript string
	//go:embed scripts/join.sh
	joinScript string
	//go:embed scripts/confirm.sh
	confirmScript string
	//go:embed scripts/check-mounts.sh
	checkMountsScript string
	//go:embed scripts/reregister.sh
	reregisterScript string
	//go:embed scripts/power-off.sh
	powerOffScript string
	//go:embed scripts/load-image.sh
	loadImageScript string

	//go:embed scripts/containerd-1.toml
	containerd1Config string
	//go:embed scripts/containerd-2.toml
	containerd2Config string
	//go:embed scripts/clone.cfg
	cloneCloudConfig string

	// rootfs holds the files that the install script copies to the guest as they are.
	//go:embed rootfs
	rootfs embed.FS
)
