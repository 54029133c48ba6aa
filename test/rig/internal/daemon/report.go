//go:build linux

package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"multipass-autoscaler/test/rig/internal/guest"
)

const version = "1.16.3"

//go:embed runtime.sh
var runtimeScript string

type object = map[string]any

func (d *Daemon) version(s *session) error {
	_, asJSON, err := s.parseWithFormat()
	if err != nil {
		return err
	}
	versions, text := object{"multipass": version}, "multipass   "+version+"\n"
	_ = d.request(func() error { // Without a daemon the command still succeeds.
		versions["multipassd"], text = version, text+"multipassd  "+version+"\n"
		return nil
	})
	if asJSON {
		return s.printJSON(versions)
	}
	s.print(text)
	return nil
}

func (d *Daemon) networks(s *session) error {
	if _, asJSON, err := s.parseWithFormat(); err != nil || !asJSON {
		return cmp.Or(err, usage("The rig has networks with --format json only"))
	}
	return d.request(func() error {
		return s.printJSON(object{"list": []object{{"name": guest.LANBridge, "type": "bridge", "description": "Network bridge"}}})
	})
}

func (d *Daemon) list(s *session) error {
	noAddresses := s.flags.Bool("no-ipv4", false, "")
	_, asJSON, err := s.parseWithFormat()
	if err != nil {
		return err
	}
	const row = "%-24s%-18s%-17s%s\n"
	entries, table := []object{}, fmt.Sprintf(row, "Name", "State", "IPv4", "Image")
	err = d.request(func() error {
		for _, vm := range d.instances {
			addresses, release := []string{}, "Ubuntu "+vm.image.release
			if vm.state() == running && !*noAddresses {
				addresses = vm.addresses()
			}
			entries = append(entries, object{"name": vm.name, "state": vm.state(), "ipv4": addresses, "release": release})
			table += fmt.Sprintf(row, vm.name+" ", vm.state(), cmp.Or(strings.Join(addresses, " "), "--")+" ", release)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case asJSON:
		return s.printJSON(object{"list": entries})
	}
	s.print(table)
	return nil
}

// addresses logs in to the guest, so a frozen one hangs the daemon.
func (vm *instance) addresses() []string {
	addresses := []string{vm.guest.Address().String()}
	// A guest that is shutting down still has its lease.
	output, _ := vm.guest.Command(context.Background(), "ip", "-brief", "-4", "address", "show", "scope", "global").Output()
	for _, address := range regexp.MustCompile(`\d+(\.\d+){3}`).FindAllString(string(output), -1) {
		if address != addresses[0] {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (d *Daemon) info(s *session) error {
	noRuntime := s.flags.Bool("no-runtime-information", false, "")
	names, asJSON, err := s.parseWithFormat()
	if err != nil {
		return err
	}
	if !asJSON {
		return usage("The rig has info with --format json only")
	}
	details := object{}
	describe := func(vm *instance) error {
		entry := vm.describe()
		details[vm.name] = entry
		if vm.state() != running || *noRuntime {
			return nil
		}
		entry["ipv4"] = vm.addresses()
		output, err := vm.guest.Command(context.Background(), "sh", "-c", runtimeScript).Output()
		return cmp.Or(err, json.Unmarshal(output, &entry))
	}
	if len(names) > 0 {
		err = d.forAll(names, true, describe)
	} else {
		err = d.request(func() error { return each(slices.Collect(maps.Values(d.instances)), describe) })
	}
	if err != nil {
		return err
	}
	return s.printJSON(object{"errors": []string{}, "info": details})
}

func (vm *instance) describe() object {
	mounts := object{}
	for target, source := range vm.mounts {
		mounts[target] = object{"source_path": source, "uid_mappings": []string{"0:default"}, "gid_mappings": []string{"0:default"}}
	}
	return object{
		"state": vm.state(), "mounts": mounts, "snapshot_count": "0",
		"image_release": vm.image.release, "image_hash": fmt.Sprintf("%x", sha256.Sum256([]byte(vm.image.disk))),
		"release": "", "cpu_count": "", "ipv4": []string{}, "load": []int{}, "memory": object{}, "disks": object{"sda1": object{}},
	}
}

func (s *session) parseWithFormat() (args []string, asJSON bool, err error) {
	format := s.flags.String("format", "table", "")
	if args, err = s.parse(); err == nil && *format != "table" && *format != "json" {
		err = usage("Invalid format type given.")
	}
	return args, *format == "json", err
}

// printJSON lays a value out as Qt does, with a line break in every empty list and object.
func (s *session) printJSON(value object) error {
	text, err := json.MarshalIndent(value, "", "    ")
	s.print(regexp.MustCompile(`(?m)^( *)(.*[\[{])([\]}],?)$`).ReplaceAllString(string(text), "$1$2\n$1$3") + "\n")
	return err
}
