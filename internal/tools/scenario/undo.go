package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/proto/adminpb"
)

const cleanupTimeout = 5 * time.Minute

// change is something that a run does to a cluster. One field is set.
type change struct {
	// Made is a kind of object, in a namespace, of which the run makes some. They carry its label.
	Made *objectRef `json:"made,omitempty"`
	// Pods is the namespace in which the steps make pods.
	Pods string `json:"pods,omitempty"`
	// Guard names that of the run's fake nodes.
	Guard  string  `json:"guard,omitempty"`
	Edited *edit   `json:"edited,omitempty"`
	Grown  *growth `json:"grown,omitempty"`
}

type objectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

func refTo(object manifest.Object) objectRef {
	return objectRef{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()}
}

func (o objectRef) stub() manifest.Object {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": o.APIVersion, "kind": o.Kind, "metadata": map[string]any{"namespace": o.Namespace, "name": o.Name},
	}}
}

// edit is a change to an object of the user's, with the merge patches that make it and take it back.
type edit struct {
	objectRef
	UID     types.UID `json:"uid"`
	Forward string    `json:"forward"`
	Reverse string    `json:"reverse"`
}

// growth is the instances that a step added to a group, which the run had found at some size.
type growth struct {
	Group     string   `json:"group"`
	FirstSize int      `json:"firstSize"`
	Added     []string `json:"added"`
}

// footprint is what one run, living or killed, has done to a cluster.
type footprint struct {
	*Target
	owner    owner
	journal  *journal
	progress io.Writer
	// killed is set for a run that is undone later, when the user may have worked on.
	killed bool
}

// undo takes back the newest change first, goes on after a failure, and does so even if ctx has ended.
func (f *footprint) undo(ctx context.Context) error {
	var failures []error
	attempt := func(undo func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		failures = append(failures, undo(ctx))
	}
	// First, or one could strike while the rest is undone.
	attempt(func(ctx context.Context) error { return f.clearFaults(ctx, "") })
	for _, c := range slices.Backward(f.journal.changes) {
		attempt(func(ctx context.Context) error { return f.undoOne(ctx, c) })
	}
	err := errors.Join(failures...)
	if err := errors.Join(err, f.journal.close(err == nil)); err != nil {
		return fmt.Errorf("cleaning up, which `scenario clean` tries again: %w", err)
	}
	return nil
}

func (f *footprint) undoOne(ctx context.Context, c change) error {
	switch {
	case c.Made != nil:
		return f.removeMade(ctx, *c.Made)
	case c.Edited != nil:
		return f.revert(ctx, *c.Edited)
	case c.Grown != nil:
		return f.removeAdded(ctx, *c.Grown)
	case c.Guard != "":
		return guard{name: c.Guard, client: f.client}.remove(ctx)
	default:
		return f.sweepPods(ctx, c.Pods)
	}
}

// removeMade spares a namespace that would take with it something that the run did not make.
func (f *footprint) removeMade(ctx context.Context, kind objectRef) error {
	resource, err := f.objects.ResourceNow(kind.stub())
	if err != nil {
		return ignoreGone(err)
	}
	made, err := resource.List(ctx, metav1.ListOptions{LabelSelector: f.owner.selector()})
	if err != nil {
		return ignoreGone(err)
	}
	for _, object := range made.Items {
		var foreign string
		var failure error
		if kind.Kind == "Namespace" {
			foreign, failure = f.findForeign(ctx, object.GetName())
		}
		if foreign != "" {
			fmt.Fprintf(f.progress, "The namespace %s stays, as the scenario did not make %s\n", object.GetName(), foreign)
		} else if failure == nil {
			failure = created{&object, resource}.delete(ctx, metav1.DeletePropagationBackground)
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (f *footprint) revert(ctx context.Context, e edit) error {
	resource, err := f.objects.ResourceNow(e.stub())
	if err != nil {
		return ignoreGone(err)
	}
	object, err := resource.Get(ctx, e.Name, metav1.GetOptions{})
	if err != nil || object.GetUID() != e.UID {
		return ignoreGone(err)
	}
	switch {
	case reflects(object, e.Reverse):
	case f.killed && !reflects(object, e.Forward):
		fmt.Fprintf(f.progress, "The %s %s stays as it is, as it has been changed again since the scenario changed it\n", e.Kind, e.Name)
	default:
		_, err = resource.Patch(ctx, e.Name, types.MergePatchType, []byte(e.Reverse), metav1.PatchOptions{FieldManager: fieldManager})
	}
	if err == nil {
		err = disown(ctx, resource, e.Name)
	}
	return ignoreGone(err)
}

// disown gives up the fields that the run has set, or the user's next server-side apply would conflict with it.
func disown(ctx context.Context, resource dynamic.ResourceInterface, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
		if len(others) == 0 {
			others = []metav1.ManagedFieldsEntry{{}} // An empty list would be taken for no change.
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": object.GetResourceVersion(), "managedFields": others}})
		if err == nil {
			_, err = resource.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

// reflects reports whether a merge patch would leave an object as it is.
func reflects(object manifest.Object, patch string) bool {
	now, err := object.MarshalJSON()
	patched, patchErr := jsonpatch.MergePatch(now, []byte(patch))
	return err == nil && patchErr == nil && jsonpatch.Equal(now, patched)
}

// removeAdded deletes the instances, as long as their group is larger than the run found it.
func (f *footprint) removeAdded(ctx context.Context, g growth) error {
	if f.admin == nil {
		return fmt.Errorf("no provider runs to remove the nodes that were added to group %s; start it", g.Group)
	}
	members, err := f.members(ctx, g.Group)
	surplus := len(members) - g.FirstSize
	members = slices.DeleteFunc(members, func(instance *adminpb.Instance) bool { return !slices.Contains(g.Added, instance.Id) })
	if err != nil || surplus <= 0 || len(members) == 0 {
		return err
	}
	free, held, err := f.expendable(ctx, members)
	for _, instance := range free[:min(surplus, len(free))] {
		// The provider may have removed a failed one meanwhile.
		if _, failure := f.admin.DeleteNode(ctx, &adminpb.DeleteNodeRequest{Name: instance.Id}); grpcstatus.Code(failure) != codes.NotFound {
			err = errors.Join(err, failure)
		}
	}
	if len(free) < surplus && len(held) > 0 {
		fmt.Fprintf(f.progress, "Nodes that the scenario added stay: %s\n", strings.Join(held, "; "))
	}
	return err
}

// ignoreGone also ignores a conflict, which is how a deletion finds another object under the name.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || meta.IsNoMatchError(err) {
		return nil
	}
	return err
}
