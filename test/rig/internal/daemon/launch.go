//go:build linux

package daemon

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/test/rig/internal/guest"
)

const defaultImage = "24.04"

type launchRequest struct {
	settings
	name, imageName, network string
	memoryText, diskText     string
	cloudInit                cloudConfig
	timeout                  time.Duration
}

func (d *Daemon) launch(s *session) error {
	r, err := parseLaunch(s)
	if err != nil {
		return err
	}
	s.print(clearLine)
	defer s.print(clearLine)
	if err := d.request(func() error { return d.admit(r) }); err != nil {
		return err
	}
	vm, g, err := d.prepare(s, r)
	if err != nil {
		return err
	}
	err = d.inPool(func() error {
		if err := s.spin("Starting "+r.name, func() error { return d.awaitSSH(vm, g, r.timeout) }); err != nil {
			return err
		}
		return s.spin("Waiting for initialization to complete", func() error { return d.await(g, g.CloudInitHasEnded, r.timeout) })
	})
	// The real daemon calls it a success when the instance is stopped or purged under it.
	if err != nil && !errors.Is(err, errPoweredOff) {
		return err
	}
	s.print("Launched: " + r.name + "\n")
	return nil
}

func parseLaunch(s *session) (*launchRequest, error) {
	r := &launchRequest{mounts: map[string]string{}, timeZone: s.timeZone}
	s.flags.StringVarP(&r.name, "name", "n", "unnamed", "")
	s.flags.StringVarP(&r.memoryText, "memory", "m", "1G", "")
	s.flags.StringVarP(&r.diskText, "disk", "d", "5G", "")
	cpus := s.flags.StringP("cpus", "c", "1", "")
	s.flags.StringVar(&r.network, "network", "", "")
	cloudInit := s.flags.String("cloud-init", "", "")
	args, timeout, err := s.parseWithTimeout("Timed out waiting for instance launch.")
	if err != nil {
		return nil, err
	}
	if len(args) > 1 {
		return nil, usage("Too many arguments supplied")
	}
	r.imageName, r.timeout = cmp.Or(strings.Join(args, ""), defaultImage), timeout
	if r.cpus, err = strconv.Atoi(*cpus); err != nil || r.cpus < 1 {
		return nil, usage("Error: invalid CPU count '%s', need a positive integer value.", *cpus)
	}
	var memoryErr, diskErr error
	r.memory, memoryErr = parseSize(r.memoryText)
	r.disk, diskErr = parseSize(r.diskText)
	if err := cmp.Or(memoryErr, diskErr); err != nil {
		return nil, usage("[%s] [error] [client] Caught an unhandled exception: %v", time.Now().Format("2006-01-02T15:04:05.000"), err)
	}
	r.cloudInit, err = readCloudConfig(s, *cloudInit)
	return r, err
}

// admit checks a request and reserves its name.
func (d *Daemon) admit(r *launchRequest) error {
	const invalid = "Invalid arguments supplied\n"
	switch {
	case !validName(r.name):
		return refuse(invalid+"Invalid instance name supplied: %s", r.name)
	case r.memory < minMemory:
		return refuse(invalid+"Invalid memory size value supplied: %s.", r.memoryText)
	case r.disk < minDisk:
		return refuse(invalid+"Invalid disk size value supplied: %s.", r.diskText)
	case r.network != "" && strings.TrimPrefix(r.network, "name=") != guest.LANBridge:
		return refuse(invalid + "Invalid network options supplied")
	}
	r.bridged = r.network != ""
	var known bool
	if r.image, known = d.images[r.imageName]; !known {
		return refuse(`Unable to find an image matching %q in remote "".`, r.imageName)
	}
	if err := d.checkUnused(r.name); err != nil {
		return err
	}
	d.preparing.Store(r.name, true)
	return nil
}

// prepare copies the image and boots it. Until then the instance is not listed and cannot be deleted.
func (d *Daemon) prepare(s *session, r *launchRequest) (vm *instance, g *guest.Guest, err error) {
	defer d.preparing.Delete(r.name)
	err = s.spin("Creating "+r.name, func() error {
		return d.inPool(func() error { return checkImageFits(r) })
	})
	if err != nil {
		return nil, nil, err
	}
	err = s.spin("Configuring "+r.name, func() error {
		if r.userData, err = r.cloudInit.userData(); err != nil {
			return err
		}
		if vm, err = d.create(r.name, r.settings, r.image.disk); err != nil {
			return err
		}
		if err := guest.GrowDisk(vm.diskPath(), vm.disk); err != nil {
			return err
		}
		return d.request(func() error {
			d.instances[vm.name] = vm
			g, err = d.powerOn(vm)
			return err
		})
	})
	return vm, g, err
}

func checkImageFits(r *launchRequest) error {
	file, err := os.Stat(r.image.disk)
	if err == nil && r.disk < file.Size() {
		return refuse("Requested disk (%d bytes) below minimum for this image (%d bytes)", r.disk, file.Size())
	}
	return err
}
