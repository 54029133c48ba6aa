//go:build linux

// Package emulated runs a real Multipass daemon whose guests QEMU emulates, so that it needs no KVM.
package emulated

import (
	"embed"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed scripts
var scripts embed.FS

// Subnet is that of the daemon's bridge.
var Subnet = netip.MustParsePrefix("10.78.0.0/24")

// Start returns once the daemon can launch the image 24.04, and puts its client at the path. It must run in
// namespaces of its own, with which the daemon ends. The image directory is the result of the recipe vm.
func Start(programs, image, dir, client string) error {
	if err := os.CopyFS(dir, scripts); err != nil {
		return err
	}
	if err := serveImages(filepath.Join(image, "stock.img"), filepath.Join(dir, "certs")); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "daemon.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	start := exec.Command("bash", "scripts/start.sh")
	start.Dir, start.Stdout, start.Stderr = dir, log, log
	// Nothing else is passed on, as a proxy would take the daemon's downloads.
	start.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "PROGRAMS=" + programs, "IMAGE=" + image, "CLIENT=" + client, "SUBNET=" + Subnet.String()}
	if err := start.Run(); err != nil {
		output, _ := os.ReadFile(log.Name()) // It was made above.
		return fmt.Errorf("starting the Multipass in %s: %w\n%s", programs, err, output)
	}
	return nil
}

// SaveImage copies the disk of a stopped VM of the daemon in a directory, and returns its URL.
func SaveImage(dir, vm, name string) (string, error) {
	disks, _ := filepath.Glob(filepath.Join(dir, "storage/data/vault/instances", vm, "*.img")) // The pattern is sound.
	if len(disks) != 1 {
		return "", fmt.Errorf("want one disk of %s, got %v", vm, disks)
	}
	image := filepath.Join(dir, name+".img")
	if output, err := exec.Command("qemu-img", "convert", "-O", "qcow2", disks[0], image).CombinedOutput(); err != nil {
		return "", fmt.Errorf("qemu-img: %w: %s", err, output)
	}
	return "file://" + image, nil
}
