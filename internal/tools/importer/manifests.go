package importer

import (
	"fmt"
	goruntime "runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	yamlv2 "gopkg.in/yaml.v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxManifestBytes stays below what a scenario reads.
const maxManifestBytes = 3 << 20

// addManifests writes objects to NAME.yaml, then NAME-2.yaml and so on, and returns the steps that apply them.
func (f files) addManifests(name string, objects []runtime.Object) (steps []string, err error) {
	documents := make([][]byte, len(objects))
	var encoders errgroup.Group
	encoders.SetLimit(goruntime.GOMAXPROCS(0))
	for i, object := range objects {
		encoders.Go(func() (err error) {
			documents[i], err = encode(object)
			return err
		})
	}
	if err := encoders.Wait(); err != nil {
		return nil, err
	}
	path := manifestDir + "/" + name + ".yaml"
	for _, document := range documents {
		if len(f[path]) > 0 && len(f[path])+len(document) > maxManifestBytes {
			path = fmt.Sprintf("%s/%s-%d.yaml", manifestDir, name, len(steps)+1)
		}
		if f[path] == nil {
			steps = append(steps, "apply "+path)
		}
		f[path] = append(f[path], document...)
	}
	return steps, nil
}

func encode(object runtime.Object) ([]byte, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	dropUnset(content)
	content["apiVersion"], content["kind"] = kinds[0].ToAPIVersionAndKind()
	// This is the YAML that Kubernetes reads, without the slow way through JSON.
	text, err := yamlv2.Marshal(content)
	return append([]byte("---\n"), text...), err
}

// dropUnset removes what Go's structs add. An empty selector or emptyDir means something, and stays.
func dropUnset(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropUnset(element)
		}
	case map[string]any:
		for key, child := range value {
			dropUnset(child)
			mapping, isMapping := child.(map[string]any)
			if isMapping && len(mapping) == 0 && slices.Contains([]string{"metadata", "spec", "resources", "strategy", "updateStrategy"}, key) {
				delete(value, key)
			}
		}
	}
}
