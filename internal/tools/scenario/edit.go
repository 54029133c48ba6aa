package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"multipass-autoscaler/internal/base/manifest"
)

const fieldManager = "multipass-autoscaler-scenario"

// applyManifest creates a file's objects, or brings them up to date.
type applyManifest struct{ path string }

func (a applyManifest) run(ctx context.Context, r *runner) error {
	for _, original := range r.scenario.manifests[a.path] {
		if err := r.apply(ctx, r.placed(original)); err != nil {
			return fmt.Errorf("applying %s %s: %w", original.GetKind(), original.GetName(), err)
		}
	}
	return nil
}

// apply makes an object the scenario's, unless the user has one of that name.
func (r *runner) apply(ctx context.Context, object manifest.Object) error {
	resource, err := r.resourceFor(ctx, object)
	if err != nil {
		return err
	}
	r.hurry(object.GetKind(), object.GetName(), object.Object, true)
	existing, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
	isUsers := err == nil && !r.owner.labels(existing)
	if apierrors.IsNotFound(err) || err == nil && !isUsers {
		err = r.adopt(object)
	}
	data, encodeErr := object.MarshalJSON()
	if err := cmp.Or(err, encodeErr); err != nil {
		return err
	}
	return r.patch(ctx, resource, object.GetName(), isUsers, types.ApplyPatchType, data)
}

// patchObject changes one object, whoever made it.
type patchObject struct {
	kind, name, namespace string
	// patch is JSON.
	patch string
}

func scaleWorkload(w workload, replicas int) patchObject {
	return patchObject{w.kind, w.name, w.namespace, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas)}
}

func (p patchObject) content() (content map[string]any) {
	_ = json.Unmarshal([]byte(p.patch), &content) // We have written it ourselves.
	return content
}

func (p patchObject) run(ctx context.Context, r *runner) error {
	kind, err := r.objects.Kind(p.kind)
	if err != nil {
		return err
	}
	resource, err := r.objects.ResourceNow(objectRef{kind.GroupVersion().String(), kind.Kind, cmp.Or(p.namespace, r.Namespace), p.name}.stub())
	if err != nil {
		return err
	}
	existing, err := resource.Get(ctx, p.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// As with kubectl, a list of containers is merged by name. A custom kind has no such rules.
	patchType := types.MergePatchType
	if scheme.Scheme.Recognizes(kind) {
		patchType = types.StrategicMergePatchType
	}
	data := []byte(p.patch)
	_, hasBehavior, _ := unstructured.NestedFieldNoCopy(existing.Object, "spec", "behavior")
	if content := p.content(); r.hurry(kind.Kind, p.name, content, !hasBehavior) {
		if data, err = json.Marshal(content); err != nil {
			return err
		}
	}
	return r.patch(ctx, resource, p.name, !r.owner.labels(existing), patchType, data)
}

// patch first notes how to take back a change to an object of the user's, which it learns from a dry run.
func (r *runner) patch(ctx context.Context, resource dynamic.ResourceInterface, name string, isUsers bool, patchType types.PatchType, data []byte) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	options := metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	if isUsers {
		trial := options
		trial.DryRun = []string{metav1.DryRunAll}
		err := retry.OnError(retry.DefaultBackoff, func(err error) bool { return errors.Is(err, errChanging) }, func() error {
			before, err := resource.Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			after, err := resource.Patch(ctx, name, patchType, data, trial)
			if err != nil {
				return err
			}
			return r.noteEdit(before, after)
		})
		if err != nil {
			return err
		}
	}
	_, err := resource.Patch(ctx, name, patchType, data, options)
	return err
}

var errChanging = errors.New("somebody else keeps changing it")

func (r *runner) noteEdit(before, after manifest.Object) error {
	if before.GetResourceVersion() != after.GetResourceVersion() {
		return errChanging // The reverse would take back their change too.
	}
	e := edit{objectRef: refTo(before), UID: before.GetUID()}
	old, oldErr := editable(before)
	changed, changedErr := editable(after)
	reverse, err := jsonpatch.CreateMergePatch(changed, old)
	forward, forwardErr := jsonpatch.CreateMergePatch(old, changed)
	if err := cmp.Or(oldErr, changedErr, err, forwardErr); err != nil {
		return err
	}
	e.Forward, e.Reverse = string(forward), string(reverse)
	return r.journal.note(change{Edited: &e})
}

// editable leaves out what the API server keeps for itself.
func editable(object manifest.Object) ([]byte, error) {
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object.Object, "metadata", "generation")
	return object.MarshalJSON()
}
