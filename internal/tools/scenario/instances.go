package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"multipass-autoscaler/internal/base/manifest"
)

// newKindPatience is how long a kind may take to be served, once its definition is created.
const newKindPatience = 15 * time.Second

// instances holds the copies of one manifest that exist, by number. Copy 0 has the names that the
// file gives, and later ones end in their number.
type instances map[int][]created

// created is an object that the scenario made.
type created struct {
	manifest.Object
	resource dynamic.ResourceInterface
}

func (c created) delete(ctx context.Context, propagation metav1.DeletionPropagation) error {
	options := metav1.NewPreconditionDeleteOptions(string(c.GetUID()))
	options.PropagationPolicy = &propagation
	return ignoreGone(c.resource.Delete(ctx, c.GetName(), *options))
}

// ignoreGone also ignores a conflict, which is how a deletion finds another object under the name.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// copies is what a step says of a manifest.
type copies struct {
	count int
	path  string
}

type createInstances copies

func (c createInstances) run(ctx context.Context, r *runner) error {
	if r.instances[c.path] == nil {
		r.instances[c.path] = instances{}
	}
	existing := r.instances[c.path]
	for number, want := 0, len(existing)+c.count; len(existing) < want; number++ {
		if existing[number] != nil {
			continue
		}
		for _, original := range r.scenario.manifests[c.path] {
			object := original.DeepCopy()
			object.SetNamespace(r.Namespace)
			if number > 0 && object.GetName() != "" {
				object.SetName(fmt.Sprintf("%s-%d", object.GetName(), number))
			}
			made, err := r.createObject(ctx, object)
			if err != nil {
				return fmt.Errorf("creating %s %s: %w", original.GetKind(), original.GetName(), err)
			}
			existing[number] = append(existing[number], made)
		}
	}
	return nil
}

// createObject creates an object of any kind, which the clean-up deletes.
func (r *runner) createObject(ctx context.Context, object manifest.Object) (created, error) {
	patience, cancel := context.WithTimeout(ctx, newKindPatience)
	defer cancel()
	resource, err := r.objects.Resource(patience, object)
	if err := errors.Join(err, ctx.Err(), r.claimTemplates(object.Object)); err != nil {
		return created{}, err
	}
	request, cancel := uninterrupted(ctx)
	defer cancel()
	object, err = resource.Create(request, object, metav1.CreateOptions{})
	if err != nil {
		return created{}, err
	}
	made := created{object, resource}
	r.made[made.GetUID()] = true
	r.onCleanup(func(ctx context.Context) error { return r.removeObject(ctx, made) })
	return made, nil
}

// removeObject spares a namespace that would take with it something that the scenario did not make.
func (r *runner) removeObject(ctx context.Context, object created) error {
	if object.GetKind() == "Namespace" {
		foreign, err := r.findForeign(ctx, object.GetName())
		if err != nil {
			return err
		}
		if foreign != "" {
			fmt.Fprintf(r.Progress, "The namespace %s stays, as the scenario did not make %s\n", object.GetName(), foreign)
			return nil
		}
	}
	return object.delete(ctx, metav1.DeletePropagationBackground)
}

type deleteInstances copies

func (d deleteInstances) run(ctx context.Context, r *runner) error {
	existing := r.instances[d.path]
	if len(existing) < d.count {
		return fmt.Errorf(tooFew, len(existing))
	}
	for _, number := range slices.Sorted(maps.Keys(existing))[:d.count] {
		for _, object := range slices.Backward(existing[number]) {
			if err := object.delete(ctx, metav1.DeletePropagationForeground); err != nil {
				return err
			}
		}
		delete(existing, number)
	}
	return nil
}
