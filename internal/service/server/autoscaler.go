package server

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/service/autoscaler"
)

// DescribeAutoscaler returns nothing for one that runs where we cannot see it.
func (s *Server) DescribeAutoscaler(ctx context.Context) (release string, flags []string) {
	if s.options.DescribeAutoscaler != nil {
		return s.options.DescribeAutoscaler()
	}
	cluster := s.cluster.Load()
	if cluster == nil {
		return "", nil
	}
	pods, err := (*cluster).Kubernetes().CoreV1().Pods(s.configured.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", nil
	}
	_, container := autoscaler.Find(pods.Items)
	if container == nil {
		return "", nil
	}
	args := slices.DeleteFunc(slices.Concat(container.Command, container.Args), func(arg string) bool { return strings.HasSuffix(arg, "/cluster-autoscaler") })
	return container.Image, autoscaler.Shown(s.options.Config, args)
}
