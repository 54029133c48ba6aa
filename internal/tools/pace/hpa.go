package pace

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// HPA shortens the durations in the behavior of an HPA, or of a patch for one, and leaves other kinds alone.
// They are whole seconds, so it returns the worst that rounding has done to one, or "".
func (s Speed) HPA(kind string, object map[string]any, whole bool) (distortion string, shortened bool) {
	found, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "behavior")
	behavior, has := found.(map[string]any)
	if kind != "HorizontalPodAutoscaler" || !has || !s.Hurried() {
		return "", false
	}
	if whole {
		addDefaultPolicies(behavior)
	}
	var worst time.Duration
	shorten := func(parent any, key string) {
		fields, _ := parent.(map[string]any)
		seconds, err := strconv.ParseFloat(fmt.Sprint(fields[key]), 64)
		if err != nil || seconds <= 0 {
			return
		}
		wanted := time.Duration(seconds) * time.Second
		taken := max(s.Real(wanted).Round(time.Second), time.Second)
		fields[key] = int64(taken / time.Second)
		if off := (s.Simulated(taken) - wanted).Abs(); off > wanted/10 && off > worst {
			worst, distortion = off, fmt.Sprintf("its %s of %s acts as %s", key, wanted, s.Simulated(taken))
		}
	}
	for _, direction := range []string{"scaleUp", "scaleDown"} {
		rules, _ := behavior[direction].(map[string]any)
		shorten(rules, "stabilizationWindowSeconds")
		policies, _ := rules["policies"].([]any)
		for _, policy := range policies {
			shorten(policy, "periodSeconds")
		}
	}
	return distortion, true
}

// addDefaultPolicies does so before the API server can, whose periods would be in real time.
func addDefaultPolicies(behavior map[string]any) {
	policy := func(kind string, value int64) any {
		return map[string]any{"type": kind, "value": value, "periodSeconds": int64(15)}
	}
	for direction, policies := range map[string][]any{"scaleUp": {policy("Pods", 4), policy("Percent", 100)}, "scaleDown": {policy("Percent", 100)}} {
		if behavior[direction] == nil {
			behavior[direction] = map[string]any{}
		}
		if rules, isMap := behavior[direction].(map[string]any); isMap && rules["policies"] == nil {
			rules["policies"] = policies
		}
	}
}
