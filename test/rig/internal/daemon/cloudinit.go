//go:build linux

package daemon

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed vendor-data.yaml
var vendorData []byte

// cloudConfig is the first document of a --cloud-init file. Its root is nil if there is none.
type cloudConfig struct{ root *yaml.Node }

func readCloudConfig(s *session, source string) (cloudConfig, error) {
	var text []byte
	var err error
	switch source {
	case "":
	case "-":
		text, err = io.ReadAll(s.stdin())
	default:
		text, err = s.readFile(source)
	}
	var document yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(text, &document)); err != nil {
		return cloudConfig{}, usage("Could not load cloud-init configuration: %v", err)
	}
	if len(document.Content) == 0 {
		return cloudConfig{}, nil
	}
	return cloudConfig{document.Content[0]}, nil
}

// userData writes the document out again, as Multipass does.
func (c cloudConfig) userData() ([]byte, error) {
	out := bytes.NewBufferString("#cloud-config\n")
	if c.root == nil {
		return append(out.Bytes(), "{}\n"...), nil
	}
	if c.root.Kind != yaml.MappingNode {
		return nil, refuse(`operator[] call on a scalar (key: "users")`)
	}
	// A list of the user's would otherwise override the vendor's.
	vendorItems := map[string]string{"users": "default", "packages": "pollinate"}
	for pair := range slices.Chunk(c.root.Content, 2) {
		if item, list := vendorItems[pair[0].Value], pair[1]; item != "" && list.Kind == yaml.SequenceNode {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: item})
		}
	}
	dropQuotes(c.root)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(c.root), encoder.Close())
	return out.Bytes(), err
}

// dropQuotes loses the comments, and the quotes of every string that is legal without, so "1.30" becomes a number.
func dropQuotes(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, child := range node.Content {
		dropQuotes(child)
	}
	if node.Tag != "!!str" {
		return
	}
	node.Tag, node.Style = "", 0
	readsAsNull := slices.Contains([]string{"", "~", "null", "Null", "NULL"}, node.Value)
	if readsAsNull || strings.ContainsAny(node.Value, ":\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
}

func (vm *instance) writeSeed() error {
	dir := vm.seedPath()
	return errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "meta-data"), fmt.Appendf(nil, "instance-id: %q\nlocal-hostname: %[1]q\n", vm.name), 0o600),
		os.WriteFile(filepath.Join(dir, "vendor-data"), fmt.Appendf(nil, "%stimezone: %q\n", vendorData, vm.timeZone), 0o600),
		os.WriteFile(filepath.Join(dir, "user-data"), vm.userData, 0o600),
	)
}
