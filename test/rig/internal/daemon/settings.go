//go:build linux

package daemon

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"multipass-autoscaler/test/rig/internal/guest"
)

const (
	minMemory = 128 << 20
	minDisk   = 512 << 20
)

func (d *Daemon) get(s *session) error {
	args, err := s.parse()
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return usage("Need exactly one setting key.")
	}
	return d.request(func() error {
		if args[0] == "local.driver" {
			s.print(d.driver + "\n")
			return nil
		}
		vm, property, err := d.findSetting(args[0], "obtain")
		if err != nil {
			return err
		}
		values := map[string]string{"cpus": strconv.Itoa(vm.cpus), "memory": formatSize(vm.memory), "disk": formatSize(vm.disk)}
		s.print(values[property] + "\n")
		return nil
	})
}

func (d *Daemon) set(s *session) error {
	args, err := s.parse()
	if err != nil {
		return err
	}
	if len(args) != 1 || !strings.Contains(args[0], "=") {
		return usage("Need exactly one key-value pair (in <key>=<value> form).")
	}
	key, value, _ := strings.Cut(args[0], "=")
	defer s.print(clearLine)
	return d.request(func() error {
		vm, property, err := d.findSetting(key, "update")
		if err != nil {
			return err
		}
		if vm.state() != stopped {
			return settingsRefusal("update", vm.name, "Instance must be stopped for modification")
		}
		if err := vm.resize(property, value); err != nil {
			return refuse("Invalid setting '%s': %v", args[0], err)
		}
		return nil
	})
}

func (d *Daemon) findSetting(key, verb string) (vm *instance, property string, err error) {
	match := regexp.MustCompile(`^local\.([^.]+)\.(cpus|memory|disk)$`).FindStringSubmatch(key)
	if match == nil {
		return nil, "", refuse("Unrecognized settings key: '%s'", key)
	}
	if _, preparing := d.preparing.Load(match[1]); preparing && verb == "update" {
		return nil, "", settingsRefusal(verb, match[1], "instance is being prepared")
	}
	if vm = d.instances[match[1]]; vm == nil {
		return nil, "", settingsRefusal(verb, match[1], "No such instance")
	}
	return vm, match[2], nil
}

func settingsRefusal(verb, name, reason string) error {
	return refuse("Cannot %s instance settings; instance: %s; reason: %s", verb, name, reason)
}

func (vm *instance) resize(property, value string) error {
	if property == "cpus" {
		cpus, err := strconv.Atoi(value)
		if err != nil || cpus < 1 {
			return refuse("Need a positive integer (in decimal format) of minimum 1")
		}
		vm.cpus = cpus
		return nil
	}
	size, err := parseSize(value)
	switch {
	case err != nil:
		return err
	case property == "memory" && size < minMemory:
		return refuse("Memory less than 128M minimum not allowed")
	case property == "memory":
		vm.memory = size
		return nil
	case size < vm.disk:
		return refuse("Disk can only be expanded")
	}
	vm.disk = size
	return guest.GrowDisk(vm.diskPath(), size)
}

func parseSize(text string) (int64, error) {
	match := regexp.MustCompile(`^(?:(\d+)B?|(\d+(?:\.\d+)?)([KMG])(?:I?B)?)$`).FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return 0, fmt.Errorf("%s is not a valid memory size - need a non-negative integer (in base 10) "+
			"or a decimal followed by K, M, or G (e.g. 1234B, 42MiB, 0.5G)", text)
	}
	number, err := strconv.ParseFloat(match[1]+match[2], 64)
	return int64(number * map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}[match[3]]), err
}

func formatSize(size int64) string {
	if size >= 1<<30 {
		return fmt.Sprintf("%.1fGiB", float64(size)/(1<<30))
	}
	return fmt.Sprintf("%.1fMiB", float64(size)/(1<<20))
}
