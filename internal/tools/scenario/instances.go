package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
			object := r.placed(original)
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

// placed returns a copy in the scenario's namespace, unless the object names another that it can go into.
func (r *runner) placed(original manifest.Object) manifest.Object {
	object := original.DeepCopy()
	if !r.otherNamespaces[object.GetNamespace()] {
		object.SetNamespace(r.Namespace)
	}
	return object
}

func (r *runner) resourceFor(ctx context.Context, object manifest.Object) (dynamic.ResourceInterface, error) {
	if namespace := object.GetNamespace(); namespace != "" && namespace != r.Namespace && !r.scenario.namespaces[namespace] {
		r.step.Note = fmt.Sprintf("%s %s is in the namespace %s, which it names", object.GetKind(), object.GetName(), namespace)
	}
	patience, cancel := context.WithTimeout(ctx, newKindPatience)
	defer cancel()
	resource, err := r.objects.Resource(patience, object)
	return resource, errors.Join(err, ctx.Err())
}

// adopt marks an object that is about to be made, and its pods, for the clean-up.
func (r *runner) adopt(object manifest.Object) error {
	if err := r.claimTemplates(object.Object); err != nil {
		return err
	}
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{r.owner.Key: r.owner.Value}))
	kind := refTo(object)
	kind.Name = ""
	if slices.ContainsFunc(r.journal.changes, func(c change) bool { return c.Made != nil && *c.Made == kind }) {
		return nil
	}
	return r.journal.note(change{Made: &kind})
}

// createObject creates an object of any kind, and refuses one with a field that the kind does not have.
func (r *runner) createObject(ctx context.Context, object manifest.Object) (created, error) {
	r.hurry(object.GetKind(), object.GetName(), object.Object, true)
	resource, err := r.resourceFor(ctx, object)
	if err == nil {
		err = r.adopt(object)
	}
	if err != nil {
		return created{}, err
	}
	request, cancel := uninterrupted(ctx)
	defer cancel()
	object, err = resource.Create(request, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	return created{object, resource}, err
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
