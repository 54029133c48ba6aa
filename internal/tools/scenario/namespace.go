package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const namespacePatience = 2 * time.Minute

// ensureNamespace creates the namespace if there is none, and returns once it takes pods.
func (r *runner) ensureNamespace(ctx context.Context) error {
	var obstacle error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, namespacePatience, true, func(ctx context.Context) (bool, error) {
		namespace, err := r.client.CoreV1().Namespaces().Get(ctx, r.namespace, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return false, r.createNamespace(ctx)
		case err != nil:
			return false, err
		case namespace.DeletionTimestamp != nil:
			obstacle = errors.New("it is still being deleted")
		default:
			obstacle = r.lacksServiceAccount(ctx)
		}
		return obstacle == nil, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = cmp.Or(obstacle, err)
	}
	if err != nil {
		return fmt.Errorf("namespace %s: %w", r.namespace, err)
	}
	return nil
}

func (r *runner) createNamespace(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	namespaces := r.client.CoreV1().Namespaces()
	namespace, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}, metav1.CreateOptions{})
	if err == nil {
		r.onCleanup(func(ctx context.Context) error {
			if spared, err := r.sparesNamespace(ctx, namespace.Name); spared {
				return err
			}
			return ignoreGone(namespaces.Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID))))
		})
	}
	return err
}

// lacksServiceAccount asks by a dry run, because a cluster without controllers never makes the
// default ServiceAccount, and needs none.
func (r *runner) lacksServiceAccount(ctx context.Context) error {
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
	}
	_, err := r.client.CoreV1().Pods(r.namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "looking up service account") {
		return err
	}
	return nil
}
