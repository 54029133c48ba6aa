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
	"k8s.io/apimachinery/pkg/types"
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
	resource dynamic.ResourceInterface
	name     string
	uid      types.UID
}

func (c created) delete(ctx context.Context, propagation metav1.DeletionPropagation) error {
	options := metav1.NewPreconditionDeleteOptions(string(c.uid))
	options.PropagationPolicy = &propagation
	return ignoreGone(c.resource.Delete(ctx, c.name, *options))
}

// ignoreGone also ignores a conflict, which is how a deletion finds another object under the name.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

type createInstances struct {
	count int
	path  string
}

func (c createInstances) run(ctx context.Context, r *runner) (string, error) {
	if r.instances[c.path] == nil {
		r.instances[c.path] = instances{}
	}
	copies := r.instances[c.path]
	for number, want := 0, len(copies)+c.count; len(copies) < want; number++ {
		if copies[number] != nil {
			continue
		}
		for _, object := range r.scenario.manifests[c.path] {
			made, err := r.createObject(ctx, object.DeepCopy(), number)
			if err != nil {
				return "", fmt.Errorf("creating %s %s: %w", object.GetKind(), object.GetName(), err)
			}
			copies[number] = append(copies[number], made)
		}
	}
	return "", nil
}

func (r *runner) createObject(ctx context.Context, object manifest.Object, number int) (created, error) {
	object.SetNamespace(r.namespace)
	if number > 0 && object.GetName() != "" {
		object.SetName(fmt.Sprintf("%s-%d", object.GetName(), number))
	}
	patience, cancel := context.WithTimeout(ctx, newKindPatience)
	defer cancel()
	resource, err := r.objects.Resource(patience, object)
	if err := errors.Join(err, ctx.Err(), r.claimTemplates(object.Object)); err != nil {
		return created{}, err
	}
	request, cancel := uninterrupted(ctx)
	defer cancel()
	if object, err = resource.Create(request, object, metav1.CreateOptions{}); err != nil {
		return created{}, err
	}
	made := created{resource, object.GetName(), object.GetUID()}
	r.made[made.uid] = true
	r.onCleanup(func(ctx context.Context) error {
		if object.GetKind() == "Namespace" {
			if spared, err := r.sparesNamespace(ctx, made.name); spared {
				return err
			}
		}
		return made.delete(ctx, metav1.DeletePropagationBackground)
	})
	return made, nil
}

type deleteInstances struct {
	count int
	path  string
}

func (d deleteInstances) run(ctx context.Context, r *runner) (string, error) {
	copies := r.instances[d.path]
	if len(copies) < d.count {
		return "", fmt.Errorf("found only %d that this scenario created", len(copies))
	}
	for _, number := range slices.Sorted(maps.Keys(copies))[:d.count] {
		for _, object := range slices.Backward(copies[number]) {
			if err := object.delete(ctx, metav1.DeletePropagationForeground); err != nil {
				return "", err
			}
		}
		delete(copies, number)
	}
	return "", nil
}
