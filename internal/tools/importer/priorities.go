package importer

import (
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// priorityConfigMap gives each group the priorities of its cloud groups. It returns nil if there are none.
func (p *plan) priorityConfigMap() *corev1.ConfigMap {
	_, ref := p.found.Autoscaler().ConfigMaps()
	original := p.found.ConfigMaps[ref]
	var patterns map[int][]string
	if original == nil || yaml.Unmarshal([]byte(original.Data[snapshot.PrioritiesKey]), &patterns) != nil {
		if original != nil || strings.Contains(p.autoscaler.flags.Last("expander"), "priority") {
			p.lost.add("The priority expander's ConfigMap, which is missing or not valid", ref.String())
		}
		return nil
	}
	rewritten := map[int][]string{}
	for priority, texts := range patterns {
		for _, text := range texts {
			names := p.groupsMatching(text)
			if names == nil {
				p.lost.add("Patterns of the priority expander that match no group", text)
			} else {
				rewritten[priority] = append(rewritten[priority], names...)
			}
		}
	}
	text, err := yaml.Marshal(rewritten)
	if err != nil || len(rewritten) == 0 {
		return nil
	}
	return &corev1.ConfigMap{Name: ref.Name, Namespace: metav1.NamespaceSystem, Data: map[string]string{snapshot.PrioritiesKey: string(text)}}
}

func (p *plan) groupsMatching(text string) (patterns []string) {
	if text == ".*" { // It is also meant for groups that are added later.
		return []string{text}
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil
	}
	for _, g := range p.groups() {
		if slices.ContainsFunc(g.cloudNames, pattern.MatchString) {
			patterns = append(patterns, "^"+g.name+"$")
		}
	}
	return patterns
}
