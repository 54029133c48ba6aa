package snapshot

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/service/autoscaler"
)

// The keys of the autoscaler's two ConfigMaps.
const (
	StatusKey     = "status"
	PrioritiesKey = "priorities"
)

const program = "cluster-autoscaler"

// Autoscaler is how a cluster runs cluster-autoscaler.
type Autoscaler struct {
	Ref
	// Tag is that of its image.
	Tag  string
	Args []string
}

var (
	autoscalerImage = regexp.MustCompile(`(?:^|[/-])` + program + `(?:-(?:amd64|arm64|s390x))?(?::[\w.-]+)?(?:@.*)?$`)
	// shellWord matches a comment, an operator, or a word with its quotes.
	shellWord = regexp.MustCompile(`#.*|[;&|>\n]|(?:[^\s;&|>"']|"[^"]*"|'[^']*')+`)
	// beforeCommand matches what may come before a command's name.
	beforeCommand = regexp.MustCompile(`^(?:exec|env|do|then|else|\w+=(?s:.*))$`)
	unquote       = strings.NewReplacer(`"`, "", `'`, "")
)

func findAutoscaler(ref Ref, spec *corev1.PodSpec) *Autoscaler {
	for i := range spec.Containers {
		container := &spec.Containers[i]
		words := slices.Concat(container.Command, container.Args)
		namesIt := func(word string) bool { return strings.Contains(word, program) }
		if !namesIt(container.Image) && !slices.ContainsFunc(words, namesIt) {
			continue
		}
		if len(words) > 2 && strings.HasSuffix(words[0], "sh") {
			words = commandInScript(words[len(words)-1])
		}
		if autoscalerImage.MatchString(container.Image) || len(words) > 0 && path.Base(words[0]) == program {
			name, _, _ := strings.Cut(path.Base(container.Image), "@")
			_, tag, _ := strings.Cut(name, ":")
			return &Autoscaler{Ref: ref, Tag: tag, Args: words}
		}
	}
	return nil
}

// commandInScript returns the words of the command that starts the autoscaler.
func commandInScript(script string) (words []string) {
	isFirst := true
	for _, word := range shellWord.FindAllString(strings.ReplaceAll(script, "\\\n", " "), -1) {
		switch ends := strings.ContainsAny(word[:1], "#;&|>\n"); {
		case ends && len(words) > 1:
			return words
		case ends:
			words, isFirst = nil, word != ">"
		case len(words) > 0 || isFirst && path.Base(unquote.Replace(word)) == program:
			words = append(words, unquote.Replace(word))
		case !beforeCommand.MatchString(word):
			isFirst = false
		}
	}
	return words
}

// Autoscaler returns the one that counts, which is empty if the cluster shows none. A controller comes before its pods.
func (s *Snapshot) Autoscaler() *Autoscaler {
	all := s.Autoscalers.Sorted()
	if i := slices.IndexFunc(all, func(a *Autoscaler) bool { return a.Kind != KindPod }); i >= 0 {
		return all[i]
	}
	return append(all, &Autoscaler{})[0]
}

// ConfigMaps returns where the autoscaler writes its status, and where it reads its priorities.
func (a *Autoscaler) ConfigMaps() (status, priorities Ref) {
	settings := autoscaler.ReadSettings(a.Args, autoscaler.NewestKnown)
	if strings.Contains(settings.Namespace, "$") { // Charts pass the pod's own namespace in a variable.
		settings.Namespace = a.Namespace
	}
	status = Ref{Kind: "ConfigMap", Namespace: cmp.Or(settings.Namespace, metav1.NamespaceSystem), Name: settings.StatusConfigMap}
	priorities = status
	priorities.Name = "cluster-autoscaler-priority-expander"
	return status, priorities
}
