//go:build linux

// Package daemon answers multipass commands as Multipass 1.16 does, with the same output, refusals and blocking.
package daemon

import (
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"multipass-autoscaler/test/rig/internal/guest"
)

var errNoDaemon = errors.New("cannot connect to the multipass socket")

// Daemon holds the instances.
type Daemon struct {
	dir  string
	host *guest.Host
	// loop is the real daemon's one event loop. Whoever holds it stalls every command, and may use the fields below.
	loop      chan struct{}
	instances map[string]*instance
	images    map[string]image
	lastLease netip.Addr
	driver    string

	// pool is the real daemon's threads, on which images are copied and boots awaited.
	pool      chan struct{}
	preparing sync.Map
	subnet    atomic.Pointer[netip.Prefix]
	// stopped is closed while the daemon is down.
	stopped atomic.Pointer[chan struct{}]
	// unstick ends a deadlock.
	unstick chan struct{}
	log     commandLog
}

// New returns a daemon that keeps its instances in the directory.
func New(dir string, host *guest.Host, stockDisk string, network Network) (*Daemon, error) {
	d := &Daemon{
		dir:       dir,
		host:      host,
		loop:      make(chan struct{}, 1),
		pool:      make(chan struct{}, runtime.NumCPU()),
		unstick:   make(chan struct{}),
		driver:    QEMU,
		instances: map[string]*instance{},
		images: map[string]image{
			defaultImage: {disk: stockDisk, release: "24.04 LTS"},
			"22.04":      {disk: stockDisk, release: "22.04 LTS"},
		},
	}
	d.stopped.Store(new(make(chan struct{})))
	return d, network(d)
}

// request runs a function on the event loop.
func (d *Daemon) request(handle func() error) error {
	select {
	case d.loop <- struct{}{}:
	case <-*d.stopped.Load():
		return errNoDaemon
	}
	defer func() { <-d.loop }()
	return handle()
}

// inPool runs a function once a thread is free.
func (d *Daemon) inPool(work func() error) error {
	d.pool <- struct{}{}
	defer func() { <-d.pool }()
	return work()
}

// Hang makes every command wait until resume is called.
func (d *Daemon) Hang() (resume func()) {
	d.loop <- struct{}{}
	return sync.OnceFunc(func() { <-d.loop })
}

// Stop takes the daemon down until start is called. Running guests are suspended meanwhile, and booting ones lose power.
func (d *Daemon) Stop() (start func()) {
	resume := d.Hang()
	close(*d.stopped.Load())
	var suspended []*guest.Guest
	for _, vm := range d.instances {
		switch vm.state() {
		case running:
			_ = vm.guest.Freeze() // Fails only for a guest that is powering off.
			suspended = append(suspended, vm.guest)
		case starting, unknown:
			vm.powerOff()
		}
	}
	return sync.OnceFunc(func() {
		for _, g := range suspended {
			_ = g.Thaw()
		}
		d.stopped.Store(new(make(chan struct{})))
		resume()
	})
}

// Reset ends a deadlock, purges every instance, and forgets the driver and the commands so far.
func (d *Daemon) Reset() error {
	defer d.log.clear()
	for {
		select {
		case d.unstick <- struct{}{}:
		case d.loop <- struct{}{}:
			defer func() { <-d.loop }()
			d.driver = QEMU
			return each(slices.Collect(maps.Values(d.instances)), d.purge)
		}
	}
}

// SaveImage copies a stopped instance's disk to an image that launch accepts by the name.
func (d *Daemon) SaveImage(source, name string) error {
	return d.request(func() error {
		vm, err := d.cloneSource(source)
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp(d.dir, "image_")
		if err != nil {
			return err
		}
		saved := image{disk: filepath.Join(dir, "disk.img"), release: vm.image.release}
		if err := guest.CopyDisk(vm.diskPath(), saved.disk); err != nil {
			return err
		}
		d.images[name] = saved
		return nil
	})
}

func each(vms []*instance, action func(*instance) error) error {
	for _, vm := range vms {
		if err := action(vm); err != nil {
			return err
		}
	}
	return nil
}
