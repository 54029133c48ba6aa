package config

import (
	"errors"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"
	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/yamlfile"
)

// FuzzSize checks that a size stays within the limit, and is read back exactly from its own text.
func FuzzSize(f *testing.F) {
	for _, text := range []string{"4Gi", "1.5G", "4096 MB", "1024Ti", "0.001k", "7B"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := parseSize(text)
		if err != nil {
			return
		}
		if again, err := parseSize(size.String()); again != size || err != nil || size < 0 || size > maxSize {
			t.Errorf("%q is %d, and %s is %d: %v", text, size, size, again, err)
		}
	})
}

// FuzzTaint checks that a taint that the file may hold is read back from Kubernetes' own text for it.
func FuzzTaint(f *testing.F) {
	f.Add("dedicated=batch:NoSchedule")
	f.Add("example.com/spot:NoExecute")
	f.Fuzz(func(t *testing.T, text string) {
		taint, err := parseTaint(text)
		p := newProblems()
		p.checkTaints("taints", Taints{taint})
		if err != nil || p.err() != nil {
			return
		}
		again, _ := parseTaint(taint.ToString())
		expect(t, taint, again)
	})
}

// FuzzQuantity checks that what is accepted is within the limits, and is read back from its own text.
func FuzzQuantity(f *testing.F) {
	for _, text := range []string{"500m", "8Gi", "1e99", "1.e-999", "e91991", "+.5k"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quantity, err := ParseQuantity(text)
		if err != nil {
			return
		}
		if len(text) > maxQuantityLength || max(quantity.AsDec().Scale(), -quantity.AsDec().Scale()) > 99+maxQuantityLength {
			t.Errorf("%q is beyond the limits", text)
		}
		if _, err := ParseQuantity(quantity.String()); err != nil && !errors.Is(err, ErrQuantityLimit) {
			t.Errorf("%q is written as %s: %v", text, &quantity, err)
		}
	})
}

// FuzzFlags checks that a flag means the same in a mapping as in a list of arguments.
func FuzzFlags(f *testing.F) {
	f.Add("scan_interval", "10s")
	f.Add("startup-taint", "a=b: [c]")
	f.Fuzz(func(t *testing.T, name, value string) {
		if !flagPattern.MatchString(name) || strings.ToValidUTF8(value, "") != value || Size(len(name+value)) > 64*KiB {
			return
		}
		read := func(flags any) Flags {
			text, err := yaml.Marshal(map[string]any{"autoscaler": map[string]any{"flags": flags}})
			if err != nil {
				t.Fatal(err)
			}
			return mustParse(t, string(text)).Autoscaler.Flags
		}
		want := Flags{hyphenated(name): {value}}
		expect(t, want, read(map[string]string{name: value}))
		expect(t, want, read([]string{"--" + name + "=" + value}))
	})
}

// FuzzEndpointRules checks that accepted rules are written as text that means the same, as the sidecar needs.
func FuzzEndpointRules(f *testing.F) {
	f.Add("[{name: lan, nodeSelector: 'tier in (a,b),!gpu', interface: ens3, address: yes, labels: {on: 1.30}, profiles: []}, {name: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := ParseEndpointRules([]byte(text))
		if err != nil {
			return
		}
		written, marshalErr := yaml.Marshal(rules)
		again, err := ParseEndpointRules(written)
		if err := errors.Join(marshalErr, err); err != nil {
			t.Fatal(err)
		}
		expect(t, rules, again)
	})
}

// FuzzSecrets checks that a password shows neither in an error nor in a printed value, whatever follows it.
func FuzzSecrets(f *testing.F) {
	const password = "Zq7uW2xK9vLp"
	f.Add("runcmd: [echo " + password + "]")
	f.Add("packages: [[" + password + ", '1.30']]")
	f.Add("a: {" + password + "}}")
	f.Fuzz(func(t *testing.T, more string) {
		cfg, err := Parse([]byte("nodeGroups:\n- name: a\n  cloudInit:\n    password: '"+password+"'\n    "+more), ".")
		if err != nil {
			if strings.Contains(err.Error(), password) {
				t.Errorf("the password shows in: %v", err)
			}
			return
		}
		printed, printErr := cfg.YAML()
		root, err := parseDocument(printed)
		if err := errors.Join(printErr, err); err != nil {
			t.Fatal(err)
		}
		yamlfile.Walk(root, func(keys []string, value *yamlv3.Node) {
			if strings.Contains(value.Value, password) {
				t.Errorf("the password shows under %q", keys)
			}
		})
	})
}
