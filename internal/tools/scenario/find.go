package scenario

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

// Find replaces each directory with the scenarios that are directly in it. It says which other YAML files it passes over.
func Find(paths []string, progress io.Writer) (files []string, err error) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if info, absent := os.Stat(path); absent != nil || !info.IsDir() {
			files = append(files, path) // Load says what is wrong with it.
			continue
		} else if err != nil {
			return nil, err
		}
		before := len(files)
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			switch extension := strings.ToLower(filepath.Ext(file)); {
			case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || extension != ".yaml" && extension != ".yml":
			case mayBeScenario(file):
				files = append(files, file)
			default:
				fmt.Fprintf(progress, "Passing over %s, which has no steps\n", file)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf(`%s holds no scenario, which is a .yaml or .yml file with "steps"`, path)
		}
	}
	return files, nil
}

// mayBeScenario is true for a file that is broken, or whose key is mistyped: to pass over it would be to pass.
func mayBeScenario(path string) bool {
	data, err := readFile(path)
	documents, syntaxErr := yamlfile.Parse(data)
	if err != nil || syntaxErr != nil {
		return true
	}
	return slices.ContainsFunc(documents, func(document *yaml.Node) bool {
		entries, _ := yamlfile.Entries(document)
		return slices.ContainsFunc(entries, func(entry yamlfile.Entry) bool {
			return slices.Contains([]string{"steps", "step", "setup", "name"}, strings.ToLower(entry.Key.Value))
		})
	})
}
