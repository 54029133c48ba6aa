package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/why"
	"multipass-autoscaler/proto/adminpb"
)

const (
	// evidenceTimeout bounds what an answer can do without: the autoscaler's metrics, and its Events about all pods.
	evidenceTimeout = 300 * time.Millisecond
	// surveyTimeout keeps a status instant: without the pods it only says less.
	surveyTimeout  = time.Second
	surveyLifetime = 2 * time.Second
)

// Why answers from one reading of the cluster. Watching all pods would cost memory all day.
func (s *Server) Why(ctx context.Context, request *adminpb.WhyRequest) (*adminpb.WhyResponse, error) {
	cluster := s.cluster.Load()
	if cluster == nil {
		return nil, status.Error(codes.FailedPrecondition, "the provider has not reached the cluster yet; `status` says what it is doing")
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Config.Multipass.Timeouts.Answer())
	defer cancel()
	var events []corev1.Event
	var eventsRead errgroup.Group
	if request.GetKind() != why.NodeKind {
		eventsRead.Go(func() (err error) {
			events, err = why.ReadEvents(ctx, (*cluster).Kubernetes(), request.GetNamespace())
			return err
		})
	}
	facts, err := s.gatherFacts(ctx, *cluster)
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	if request.GetName() == "" {
		defer time.AfterFunc(evidenceTimeout, cancel).Stop()
	}
	if request.GetKind() != why.PodKind {
		s.addMetrics(ctx, &facts.Autoscaler)
	}
	unread := eventsRead.Wait()
	facts.Events = events
	response, err := why.Explain(facts, request)
	if err != nil {
		return nil, status.Error(codes.NotFound, err.Error())
	}
	if unread != nil {
		response.Notes = append(response.Notes, "The autoscaler's Events could not be read in time. Ask about one pod to wait for them.")
	}
	return response, nil
}

func (s *Server) addMetrics(ctx context.Context, a *why.Autoscaler) {
	if s.options.DialAutoscaler != nil && !a.Guessed && !a.Ended {
		ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
		defer cancel()
		a.Metrics, _ = autoscaler.ReadMetrics(ctx, s.options.DialAutoscaler, a.Address) // What they would confirm is marked as inferred.
	}
}

// survey holds the last answers for everything, which a status that is watched asks for many times a second.
type survey struct {
	mu      sync.Mutex
	at      time.Time
	answers []*adminpb.Answer
	err     error
}

// Survey fails if the cluster is slow to give its pods.
func (s *Server) Survey(ctx context.Context) ([]*adminpb.Answer, error) {
	s.survey.mu.Lock()
	defer s.survey.mu.Unlock()
	if cluster := s.cluster.Load(); cluster != nil && time.Since(s.survey.at) > surveyLifetime {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), surveyTimeout)
		defer cancel()
		var response *adminpb.WhyResponse
		facts, err := s.gatherFacts(ctx, *cluster)
		if err == nil {
			response, err = why.Explain(facts, &adminpb.WhyRequest{})
		}
		s.survey.at, s.survey.answers, s.survey.err = time.Now(), response.GetAnswers(), err
	}
	return s.survey.answers, s.survey.err
}

func (s *Server) gatherFacts(ctx context.Context, cluster Cluster) (*why.Facts, error) {
	objects, err := why.Read(ctx, cluster.Kubernetes())
	if err != nil {
		return nil, err
	}
	facts := &why.Facts{Objects: objects, Groups: s.provider.Prospects(), Instances: s.provider.Status().Instances}
	facts.Autoscaler = s.describeAutoscaler(ctx, &objects, cluster)
	facts.Now = time.Now()
	return facts, nil
}

func (s *Server) describeAutoscaler(ctx context.Context, objects *why.Objects, cluster Cluster) why.Autoscaler {
	calls := s.Calls()
	a := why.Autoscaler{LastCall: s.LastRefresh(), Ended: calls.Ended, Added: calls.Added, Removed: calls.Removed, Status: s.AutoscalerStatus()}
	args, known := s.options.AutoscalerArgs, s.options.AutoscalerArgs != nil
	if !known {
		args, known = objects.AutoscalerArgs()
	}
	if !known {
		args = append(autoscaler.Render(s.options.Config.Autoscaler.Flags), autoscaler.Render(calls.Flags)...)
	}
	// An autoscaler is of the same minor release as its cluster.
	a.Settings = autoscaler.ReadSettings(args, version.MustParseGeneric(cluster.Version()).Minor())
	a.Guessed = a.Guessed || !known
	if a.Namespace != s.configured.Namespace || a.StatusConfigMap != s.configured.StatusConfigMap {
		// The answer says so if there is no status.
		written, _ := cluster.Kubernetes().CoreV1().ConfigMaps(a.Namespace).Get(ctx, a.StatusConfigMap, metav1.GetOptions{})
		a.Status = autoscaler.ParseStatus(cmp.Or(written, &corev1.ConfigMap{}).Data)
	}
	return a
}
