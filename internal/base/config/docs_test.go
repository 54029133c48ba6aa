package config

import (
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v2"
)

// defaultsOf adds every key below value to defaults, with its default as YAML, or "" where that is empty.
func defaultsOf(t *testing.T, key string, value reflect.Value, defaults map[string]string) {
	switch value.Interface().(type) {
	case []NodeGroup:
		defaultsOf(t, key+"[]", reflect.ValueOf(defaultGroup()), defaults)
	case []Host:
		defaultsOf(t, key+"[]", reflect.ValueOf(Host{}), defaults)
	case []EndpointRule:
		rules := []EndpointRule{defaultEndpointRule()}
		completeEndpointRules(rules)
		defaultsOf(t, key+"[]", reflect.ValueOf(rules[0]), defaults)
	case *Autoscaling:
		defaultsOf(t, key, reflect.ValueOf(Autoscaling{}), defaults)
	default:
		if value.Kind() != reflect.Struct {
			defaults[key] = ""
			if !value.IsZero() {
				defaults[key] = asYAML(t, value.Interface())
			}
			return
		}
		names, fields := keysOf(value.Type())
		for i, name := range names {
			defaultsOf(t, child(key, name), value.FieldByIndex(fields[i].Index), defaults)
		}
	}
}

func asYAML(t *testing.T, value any) string {
	data, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("m0s", "m", "- ", "", `"`, "", "'", "", "\n", "").Replace(string(data))
}

func TestTheReferenceHasEveryKeyWithItsDefault(t *testing.T) {
	want, got := map[string]string{}, map[string]string{}
	defaultsOf(t, "", reflect.ValueOf(*Default()), want)
	// A default in backquotes is a value; any other describes what happens without the key.
	row := regexp.MustCompile("(?m)^\\| `([\\w.\\[\\]]+)` \\| (?:`([^`]+)` \\|)?")
	for _, cells := range row.FindAllStringSubmatch(mustRead(t, "../../../docs/configuration.md"), -1) {
		got[cells[1]] = strings.Trim(cells[2], `"[]`)
	}
	expect(t, want, got)
}

func TestTheSamplesSetEveryKey(t *testing.T) {
	keys := map[string]string{}
	defaultsOf(t, "", reflect.ValueOf(*Default()), keys)
	for _, sample := range []string{"testdata/every-key.yaml", "testdata/every-key-of-hosts.yaml"} {
		for key := range mustParse(t, mustRead(t, sample)).Source.Lines {
			delete(keys, regexp.MustCompile(`\[\d+\]`).ReplaceAllString(key, "[]"))
		}
	}
	expect(t, []string{}, slices.Sorted(maps.Keys(keys)))
}

func TestEveryExampleLoads(t *testing.T) {
	isConfig := regexp.MustCompile(`(?m)^(cluster|nodeGroups|endpoints):`)
	loaded := 0
	err := filepath.WalkDir("../../../examples", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".yaml" && isConfig.MatchString(mustRead(t, path)) {
			loaded++
			_, err = Load(path)
		}
		return err
	})
	if err != nil || loaded == 0 {
		t.Errorf("loaded %d examples: %v", loaded, err)
	}
}
