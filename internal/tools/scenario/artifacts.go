package scenario

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/proto/adminpb"
)

// saveEvidence writes what the clean-up is about to change. It leaves out the objects themselves, which may hold secrets.
func (r *runner) saveEvidence(ctx context.Context) error {
	if r.Artifacts == "" {
		return nil
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	files := map[string]func(context.Context) (string, error){"events.log": r.eventLog}
	if r.admin != nil {
		files["status.txt"] = func(ctx context.Context) (string, error) {
			status, err := r.status(ctx)
			return admin.Report(status, time.Now()), err
		}
		files["why.txt"] = func(ctx context.Context) (string, error) {
			request := &adminpb.WhyRequest{}
			response, err := r.admin.Why(ctx, request)
			return admin.WhyReport(request, response), err
		}
	}
	if r.admin != nil && !r.isSandbox {
		files["cluster-autoscaler.log"] = r.autoscalerLog
	}
	var problems []error
	for name, read := range files {
		text, err := read(ctx)
		if err != nil {
			text = "This could not be read: " + err.Error() + "\n"
		}
		problems = append(problems, statedir.WriteFile(filepath.Join(r.Artifacts, name), []byte(text)))
	}
	if r.stateDir != "" && !r.endsWithRun {
		problems = append(problems, copyLogs(r.stateDir, r.Artifacts))
	}
	return errors.Join(problems...)
}

func (r *runner) eventLog(ctx context.Context) (string, error) {
	events, err := r.eventsWhere(ctx, func(event corev1.Event) bool {
		// Another cluster may have other people's namespaces.
		ofRun := r.isSandbox || r.isAboutRun(event) || r.otherNamespaces[event.InvolvedObject.Namespace]
		return ofRun && !lastSeen(event).Before(r.prepared.Truncate(time.Second))
	})
	var text strings.Builder
	for _, event := range events {
		fmt.Fprintln(&text, lastSeen(event).Format(time.TimeOnly), event.Type, event.Namespace, describeEvent(event))
	}
	return text.String(), err
}

func (r *runner) autoscalerLog(ctx context.Context) (string, error) {
	pods, err := r.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	pod, container := autoscaler.Find(pods.Items)
	if pod == nil {
		return "", errors.New("no pod of the cluster runs an autoscaler for this provider")
	}
	options := &corev1.PodLogOptions{Container: container.Name, SinceTime: new(metav1.NewTime(r.prepared))}
	log, err := r.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	return string(log), err
}

// copyLogs takes those of the provider and of a sandbox's programs, and none of the keys beside them.
func copyLogs(stateDir, to string) error {
	var problems []error
	for _, dir := range []string{stateDir, filepath.Join(stateDir, statedir.SandboxControlPlane)} {
		names, _ := fs.Glob(os.DirFS(dir), "*.log") // The pattern is valid.
		for _, name := range names {
			log, err := os.ReadFile(filepath.Join(dir, name))
			problems = append(problems, err, statedir.WriteFile(filepath.Join(to, name), log))
		}
	}
	return errors.Join(problems...)
}
