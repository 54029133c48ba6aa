package config

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Taints are written as kubectl takes them: key=value:Effect or key:Effect.
type Taints []corev1.Taint

var taintEffects = []string{string(corev1.TaintEffectNoSchedule), string(corev1.TaintEffectPreferNoSchedule), string(corev1.TaintEffectNoExecute)}

// MarshalYAML writes the taints as a file holds them.
func (t Taints) MarshalYAML() (any, error) {
	texts := make([]string, len(t))
	for i := range t {
		texts[i] = t[i].ToString()
	}
	return texts, nil
}

func parseTaint(text string) (corev1.Taint, error) {
	pair, effect, found := strings.Cut(text, ":")
	if !found {
		return corev1.Taint{}, fmt.Errorf("%s has no effect; write key=value:Effect or key:Effect, where Effect is %s",
			quote(text), oneOf(taintEffects))
	}
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}, nil
}

func (p *problems) checkTaints(key string, taints Taints) {
	seen := map[corev1.Taint]bool{}
	for i, taint := range taints {
		key := item(key, i)
		p.checkFormat(key, taint.Key, "labelKey")
		p.checkFormat(key, taint.Value, "labelValue")
		p.checkChoice(key, string(taint.Effect), taintEffects)
		taint.Value = ""
		if seen[taint] {
			p.addf(key, "%s is listed twice; a node takes one taint for each key and effect", quote(taint.ToString()))
		}
		seen[taint] = true
	}
}
