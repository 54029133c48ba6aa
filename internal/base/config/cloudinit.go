package config

import (
	"fmt"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/userdata"
	"multipass-autoscaler/internal/base/yamlfile"
)

const (
	maxCloudInitValues = 20_000
	maxCloudInitPath   = 500
)

// CloudInit is a cloud-config. Its mappings are map[any]any.
type CloudInit map[string]any

func (p *problems) decodeCloudInit(key string, n *yaml.Node) CloudInit {
	cloudInit := CloudInit{}
	for _, entry := range p.mapping(key, n) {
		name := entry.Key.Value
		cloudInit[name] = p.decodeTree(child(key, name), entry.Value, 0, name == "runcmd" || name == "bootcmd")
	}
	return cloudInit
}

// decodeTree keeps every word of commands as text: to a shell, 0755, yes and ~ are words.
func (p *problems) decodeTree(key string, n *yaml.Node, depth int, commands bool) any {
	p.cloudInitValues++
	switch {
	case p.cloudInitValues == maxCloudInitValues+1:
		p.rejectf("", "has too many values under cloudInit; the limit is %d for all groups together", maxCloudInitValues)
		return nil
	case p.cloudInitValues > maxCloudInitValues, p.rejectTag(key, n), yamlfile.IsNull(n) && (!commands || depth < 2):
		return nil
	case depth > maxCloudInitDepth || len(key) > maxCloudInitPath:
		p.rejectf(fmt.Sprintf("%.*s", maxCloudInitPath, key), "is nested too deeply; the limit is %d levels, and %d characters for their keys together",
			maxCloudInitDepth, maxCloudInitPath)
		return nil
	case commands && n.Kind == yaml.MappingNode:
		p.rejectf(key, `is a mapping and no command; put a command that holds ": " in quotes`)
		return nil
	case commands && n.Kind == yaml.ScalarNode:
		return n.Value
	case n.Kind == yaml.ScalarNode:
		return cloudInitScalar(n)
	case n.Kind == yaml.SequenceNode:
		list := []any{}
		for i, n := range p.list(key, n) {
			list = append(list, p.decodeTree(item(key, i), n, depth+1, commands))
		}
		return list
	}
	mapping := map[any]any{}
	for _, entry := range p.mapping(key, n) {
		key, name := child(key, entry.Key.Value), any(entry.Key.Value)
		if number, isNumber := cloudInitScalar(entry.Key).(int); isNumber {
			name = number
		}
		if _, repeated := mapping[name]; repeated {
			p.rejectf(key, "is the same number as another key; keep one of the two")
		}
		mapping[name] = p.decodeTree(key, entry.Value, depth+1, commands)
	}
	return mapping
}

// cloudInitScalar returns what cloud-init, which reads YAML 1.1, makes of a value. It keeps as text what
// writing the value out again would change.
func cloudInitScalar(n *yaml.Node) any {
	var value any
	if n.Decode(&value) != nil {
		return n.Value
	}
	switch value.(type) {
	case string:
		if on, err := parseBool(n.Value); err == nil && n.Style == 0 && isUsualCase(n.Value) {
			return on
		}
		return value
	case bool:
		return value
	case int:
		if !strings.Contains(n.Value, "o") {
			return value
		}
	case float64:
		if fmt.Sprint(value) == n.Value { // Unlike the version 1.30.
			return value
		}
	}
	return n.Value
}

func isUsualCase(word string) bool {
	lower := strings.ToLower(word)
	return slices.Contains([]string{lower, strings.ToUpper(word), strings.ToUpper(word[:1]) + lower[1:]}, word)
}

// checkCloudInit refuses what would not reach the guest as it was written.
func (p *problems) checkCloudInit(key string, cloudInit CloudInit) {
	for _, text := range userdata.Retyped(cloudInit) {
		p.addf(key+"."+text.Key, "%s would not reach the guest as this text, because Multipass drops quotes; "+
			"write a plain number or boolean if you mean one, or else set it through write_files or runcmd", quote(text.Value))
	}
}
