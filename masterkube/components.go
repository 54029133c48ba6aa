package masterkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"multipass-autoscaler/internal/base/manifest"
)

// gatewayDefinitions is the release that the ingress controller is built for.
const gatewayDefinitions = "/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml"

const gatewayGroup = "gateway.networking.k8s.io"

// class is a kind of which a cluster has one default, and the name of ours.
type class struct {
	apiVersion, kind, ours string
}

var (
	storageClass = class{"storage.k8s.io/v1", "StorageClass", "multipass-local"}
	ingressClass = class{"networking.k8s.io/v1", "IngressClass", "multipass"}
)

// classes returns the user's own, in the cluster or in their manifests, and ours if the cluster has it.
func (s *setup) classes(ctx context.Context, c class) (theirs []manifest.Object, ours manifest.Object, err error) {
	resource, err := s.objects.ResourceNow(&unstructured.Unstructured{Object: map[string]any{"apiVersion": c.apiVersion, "kind": c.kind}})
	if err != nil {
		return nil, nil, err
	}
	found, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	for i, object := range found.Items {
		if object.GetName() == c.ours {
			ours = &found.Items[i]
		}
		theirs = append(theirs, &found.Items[i])
	}
	return slices.DeleteFunc(append(theirs, s.manifests...), func(object manifest.Object) bool {
		return object.GetKind() != c.kind || object.GetName() == c.ours
	}), ours, nil
}

// installStorage leaves ours in place once it is no longer the default, as it may have volumes.
func (s *setup) installStorage(ctx context.Context) (remark string, err error) {
	theirs, ours, err := s.classes(ctx, storageClass)
	if err != nil {
		return "", err
	}
	switch at := slices.IndexFunc(theirs, isDefaultStorage); {
	case at >= 0 && ours == nil:
		return "the default class is your own, " + theirs[at].GetName(), nil
	case at >= 0, ours != nil && !isDefaultStorage(ours):
		return "class " + storageClass.ours + ", not the default", s.installComponent(ctx, storageTemplate, false)
	default:
		return "the default class is " + storageClass.ours, s.installComponent(ctx, storageTemplate, true)
	}
}

func isDefaultStorage(class manifest.Object) bool {
	marks := class.GetAnnotations()
	return marks["storageclass.kubernetes.io/is-default-class"] == "true" || marks["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

func (s *setup) installComponent(ctx context.Context, template string, isDefault bool) error {
	objects, err := manifest.Render(namespaceManifest+"---\n"+template, map[string]bool{"Default": isDefault})
	if err != nil {
		return err
	}
	return s.objects.Apply(ctx, objects...)
}

func (s *setup) installIngress(ctx context.Context) (remark string, err error) {
	theirs, _, err := s.classes(ctx, ingressClass)
	if err != nil {
		return "", err
	}
	if err := s.defineGateways(ctx); err != nil {
		return "", fmt.Errorf("the definitions of Gateway API: %w", err)
	}
	s.record.Ingress = true
	if err := s.save(); err != nil {
		return "", err
	}
	remark = "class " + ingressClass.ours
	if len(theirs) > 0 {
		remark += ", beside your own " + theirs[0].GetName()
	}
	return remark, s.installComponent(ctx, ingressTemplate, len(theirs) == 0)
}

// defineGateways replaces no definition that the cluster has, and prefers the user's to a download.
func (s *setup) defineGateways(ctx context.Context) (err error) {
	// This kind is the newest that the controller needs.
	if kind, err := s.objects.Kind("tlsroutes." + gatewayGroup); err == nil && kind.Version == "v1" {
		return nil
	} else if err == nil {
		return errors.New("those that the cluster has are older than 1.5; update them")
	}
	definitions := slices.DeleteFunc(slices.Clone(s.manifests), func(object manifest.Object) bool {
		return object.GetKind() != "CustomResourceDefinition" || !strings.HasSuffix(object.GetName(), "."+gatewayGroup)
	})
	if len(definitions) == 0 {
		origin := strings.TrimRight(cmp.Or(s.Config.Mirrors.GitHub, "https://github.com"), "/")
		if definitions, err = s.download(ctx, origin+gatewayDefinitions); err != nil {
			return fmt.Errorf("%w; check the network and mirrors.github, or list them in manifests", err)
		}
	}
	return s.objects.Apply(ctx, slices.DeleteFunc(definitions, func(object manifest.Object) bool {
		_, missing := s.objects.Kind(object.GetName())
		return missing == nil || object.GetKind() != "CustomResourceDefinition"
	})...)
}

// removeIngress leaves the definitions of Gateway API, with which the user's routes would go.
func (s *setup) removeIngress(ctx context.Context) (remark string, err error) {
	objects, err := manifest.Render(ingressTemplate, map[string]bool{})
	if err != nil {
		return "", err
	}
	if err := s.objects.Delete(ctx, objects...); err != nil {
		return "", err
	}
	s.record.Ingress = false
	return "", s.save()
}
