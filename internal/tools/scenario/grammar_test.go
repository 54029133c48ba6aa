package scenario

import (
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func everyField() cmp.Option { return cmp.Exporter(func(reflect.Type) bool { return true }) }

func validSteps() map[string]action {
	return map[string]action{
		"assert 0 pods":                                assertCount{kind: "pod"},
		"assert 1 NODE within 900ms":                   assertCount{least: 1, most: 1, kind: "node", within: 900 * time.Millisecond},
		"assert 2 2-GPU pod is running within 1m30s":   assertCount{least: 2, most: 2, class: "2-gpu", kind: "pod", state: "Running", within: 90 * time.Second},
		"  assert  3 small\tnodes are Ready ":          assertCount{least: 3, most: 3, class: "small", kind: "node", state: "Ready"},
		"assert at least 1 node for 5s":                assertCount{least: 1, most: math.MaxInt, kind: "node", hold: 5 * time.Second},
		"assert at most 1 pod within 1s for 2s":        assertCount{most: 1, kind: "pod", within: time.Second, hold: 2 * time.Second},
		"assert 0 pods are ready in group a in zone B": assertCount{kind: "pod", state: "Ready", group: "a", zone: "b"},
		"assert at most 2 web evictions":               assertEvictions{most: 2, class: "web"},
		"assert deployment web has 2 ready replicas":   assertReplicas{name: "web", least: 2, most: 2, ready: true},
		"assert event Killing on web saying To  Be":    assertEvent{reason: "killing", on: "web", saying: "to  be"},
		"assert why gives max for 0 pods in group a":   assertWhy{cause: "max", kind: "pod", group: "a"},
		"apply a/../b.yml":                             applyManifest{"b.yml"},
		"patch cm a in b with {data: {K: 'x  y'}}":     patchObject{"cm", "a", "b", `{"data":{"K":"x  y"}}`},
		"fault add a preempt node n with 1s notice":    addFault{Group: "a", Kind: "preempt", Node: "n", Notice: time.Second},
		"fault add a preempt the node of a web pod":    addFault{Group: "a", Kind: "preempt", under: "web"},
		"assert api v1 Pod":                            assertAPI{version: "v1", kind: "pod"},
		"assert api v1 Pod within 1s":                  assertAPI{version: "v1", kind: "pod", within: time.Second},
		"assert api v1 job Batch within 1s":            assertAPI{"v1", "job", "batch", time.Second},
		"assert group spot is failing within 1s":       assertFailing{"spot", time.Second},
		"create 1 Large node":                          createNodes{1, "large"},
		"create 0 web pods":                            createPods{0, "web"},
		"create 1 pod pod":                             createPods{1, "pod"},
		"create 1 instance pod":                        createPods{1, "instance"},
		"create 2 instances of /My Jobs/A.yml":         createInstances{2, filepath.FromSlash("/My Jobs/A.yml")},
		"delete 1 instance of ../a.yml":                deleteInstances{1, filepath.FromSlash("../a.yml")},
		"delete 2 web pod":                             deletePods{2, "web"},
		"delete 1 large nodes":                         deleteNodes{1, "large"},
		"change 1 web pod from running to FAILED":      changePods{1, "web", "Running", "Failed"},
		"scale small to 3":                             scaleGroup{"small", 3, false},
		"scale deployment to 3":                        scaleGroup{"deployment", 3, false},
		"scale group small to 0 by force":              scaleGroup{"small", 0, true},
		"scale deployment web to 3":                    scaleWorkload(workload{"deployment", "web", ""}, 3),
		"scale statefulset db in shop to 0":            scaleWorkload(workload{"statefulset", "db", "shop"}, 0),
		"wait until 1h":                                pauseUntil(time.Hour),
		"wait until settled":                           settle{},
		"ramp load of deployment web in shop to 500m cpu and 2G memory over 1m": setLoad{
			workload{"deployment", "web", "shop"}, map[corev1.ResourceName]resource.Quantity{"cpu": resource.MustParse("500m"), "memory": resource.MustParse("2G")}, time.Minute,
		},
		"wait 2s":                                  pause(2 * time.Second),
		"fault add spot capacity":                  addFault{Group: "spot", Kind: "capacity"},
		"fault add spot preempt 1 time":            addFault{Group: "spot", Kind: "preempt", Count: 1},
		"fault add spot slow by 1s 2 times for 1m": addFault{Group: "spot", Kind: "slow", Count: 2, Delay: time.Second, Lasts: time.Minute},
		"fault add spot preempt by force":          addFault{Group: "spot", Kind: "preempt", LoseData: true},
		"fault clear spot":                         clearFaults{"spot"},
		"autoscaler adds 2 small nodes":            standIn{"small", true, 2},
		"autoscaler removes 1 small node":          standIn{"small", false, 1},
	}
}

func invalidSteps() map[string]string {
	const tail = `expected "are STATE", "in group GROUP", "in zone ZONE", "within DURATION" and "for DURATION" in that order, or the end of the step, found `
	return map[string]string{
		"":                        "expected assert, create, apply, patch, change, delete, scale, set, ramp, wait, fault or autoscaler, but the step ends",
		"assert -1 pods":          `expected a number from 0 to 100000, found "-1"`,
		"create 100001 web pods":  `expected a number from 0 to 100000, found "100001"`,
		"create api web pods":     `expected a number from 0 to 100000, found "api"`,
		"assert 1":                "expected a class, pods or nodes, but the step ends",
		"assert 1 web deployment": `expected pods or nodes or evictions, found "deployment"`,
		"assert why gives min for 1 pod": `expected too-small, taint, selector, affinity, volume, spread, host-port, max, back-off, over-budget, coming, fits, ` +
			`daemonset, gated, unscheduled, preempting, priority, too-new, room, not-calling, unhealthy, total-limit or unknown, found "min"`,
		"assert 0 pods are Pending in zone a":         "expected no group or zone for Pending pods, as one that waits for a node is in none",
		"patch cm a with data":                        "expected a patch in braces, such as {spec: {replicas: 2}}",
		"assert 1 node is Running":                    `expected Ready or NotReady, found "Running"`,
		"assert 1 pod is within 5s":                   `expected Pending, Running, Succeeded, Failed, Unknown or Ready, found "within"`,
		"assert 1 pod within 5 seconds":               `expected a duration in one word, such as 45s or 1m30s, found "5"`,
		"assert 1 pod within 5s please":               tail + `"please"`,
		"assert 1 pod for 5s within 5s":               tail + `"within"`,
		"assert api batch/v1 Job":                     `expected the version alone, with the group after the kind, as in "v1 Deployment apps", found "batch/v1"`,
		"delete 1 pod":                                `expected a class, found "pod"`,
		"delete 1 web pod right now":                  `expected the end of the step, found "right"`,
		"create 1 instance of":                        "expected the path of a manifest, but the step ends",
		"change 1 a node from Running to Failed":      `expected pods, found "node"`,
		"change 1 a pod out-of Running to Failed":     `expected "from", found "out-of"`,
		"change 1 web pod from Running to running":    "expected two different phases",
		"scale job web to 1":                          `expected group, deployment or statefulset, found "job"`,
		"set load of deployment a to 1 cpu and 2 cpu": "expected each of cpu and memory at most once",
		"set load of deployment a to 50% cpu":         `expected an amount, such as 4, 500m or 2Gi, found "50%"`,
		"ramp load of deployment a to 1 cpu":          `expected "over", but the step ends`,
		"wait -1s":                                    `expected a duration in one word, such as 45s or 1m30s, found "-1s"`,
		"fault add spot slow":                         `expected "by", but the step ends`,
		"fault add spot slow by 0s":                   "expected a delay above zero",
		"fault add spot join 0 times":                 "expected at least 1 time",
	}
}

func TestValidSteps(t *testing.T) {
	for text, want := range validSteps() {
		got, err := parseStep(text)
		if diff := cmp.Diff(want, got, everyField()); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestInvalidSteps(t *testing.T) {
	for text, want := range invalidSteps() {
		if _, err := parseStep(text); err == nil || err.Error() != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

// FuzzParseStep checks that spacing and case do not matter, that no word is ignored, and that an error says what was expected.
func FuzzParseStep(f *testing.F) {
	for text := range validSteps() {
		f.Add(text)
	}
	for text := range invalidSteps() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseStep(text)
		if err != nil {
			if parsed != nil || !strings.HasPrefix(err.Error(), "expected ") {
				t.Fatalf("got %#v with the error %q", parsed, err)
			}
			return
		}
		switch parsed := parsed.(type) {
		case createInstances, deleteInstances, applyManifest, patchObject, setLoad:
			return // These have text that is taken as it is written.
		case assertEvent:
			if parsed.saying != "" {
				return
			}
		}
		respaced, err := parseStep(" " + strings.Join(strings.Fields(text), "\t ") + " ")
		if parsed == nil || !cmp.Equal(parsed, respaced, everyField()) {
			t.Fatalf("got %#v, but with other spaces %#v, %v", parsed, respaced, err)
		}
		if _, err := parseStep(text + " two more"); err == nil {
			t.Fatal("two more words are ignored")
		}
		if lowered, err := parseStep(strings.ToLower(text)); !cmp.Equal(parsed, lowered, everyField()) {
			t.Fatalf("got %#v, but in lower case %#v, %v", parsed, lowered, err)
		}
	})
}
