package config

import (
	_ "crypto/sha256" // Without it, no digest in an image's reference is valid.
	_ "crypto/sha512"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/yamlfile"
)

// A format returns what is wrong with a text, or nil.
type format func(text string) error

// formats holds what the tags of Config's fields name.
var formats = map[string]format{
	"clusterName": require(isClusterName, fmt.Sprintf(
		"%%s cannot start a host name; use at most %d lower-case letters, digits and hyphens, with a letter first and no hyphen last", maxClusterName)),
	"command":        refuse(isOneOf(""), "is empty; give the program's name or path, or leave it out"),
	"flag":           require(flagPattern.MatchString, "is not a flag's name; write name: value, without the leading dashes"),
	"vmImage":        checkVMImage,
	"containerImage": checkContainerImage,

	"listenAddress":   require(isListenAddress, "%s is not an address; write host:port, such as 127.0.0.1:9090"),
	"providerAddress": require(isProviderAddress, "%s is not an address; write host:port, such as 127.0.0.1:8086, or unix:PATH"),
	"pushAddress":     require(isPushAddress, "%s is not allowed, as the registry asks for no password; write 127.0.0.1:PORT, such as 127.0.0.1:5001"),
	"apiAddress":      require(isHostPort, "%s is not an address; write host:port, such as 192.168.252.2:6443"),
	"host":            require(isHostWithAnyPort, "%s is not an address; write a host name or an IP address, with or without :port"),
	"registry":        require(isHostWithAnyPort, "is not a registry; write its host, such as docker.io or localhost:5000"),
	"sshDestination": require(matches(`^(ssh://)?(\w[\w.@\\-]*@)?(\w[\w.-]*|\[[\w:.%]+\]|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*)$|^ssh://(\w[\w.-]*@)?(\w[\w.-]*|\[[\w:.%]+\]):\d+$`),
		"is not a destination; write HOST, USER@HOST or ssh://USER@HOST:PORT, and keep other options in your ssh config"),
	"network": require(matches(`^[^\s,=\x00-\x1f]([^,=\x00-\x1f]*[^\s,=\x00-\x1f])?$`), "%s is not a network; use a name that `multipass networks` lists, such as eth0"),
	"noProxy": require(matches(`^[\w.:/*\[\]-]+$`), "%s is not allowed; write one host, .domain or address range in each item"),

	// No URL is repeated, as it may hold a password.
	"url":       require(isWebURL, notURL),
	"pathOrURL": require(isPathOrWebURL, notURL),
	// Credentials would reach user-data, command lines and apt's public files.
	"mirror": refuse(hasCredentials, "holds a user or password, which cannot be kept secret; use a mirror that needs none"),
	"proxy":  refuse(hasUnescapedPassword, "has a /, ? or # in its password, which ends the host's name; write them as %2F, %3F and %23"),

	"tokenFile":  refuse(isNamedAsToken, "is a token; put the token in a file that only you can read, and give that file's path"),
	"kubeadmArg": refuse(secret.HasToken, "holds a token, which would show on a command line; use kubeadm.tokenFile"),
	"caHash": require(matches(`^sha256:[0-9a-fA-F]{64}$`),
		"is not a hash; write sha256: and 64 hexadecimal digits, as `kubeadm token create --print-join-command` prints it"),
	"kubeletFlag": refuse(isOneOf("provider-id", "node-labels", "register-with-taints", "hostname-override"),
		"is set for each node from its group; remove it, and use the group's labels and taints"),
	"patchName": require(patchNamePattern.MatchString,
		"is not a name that kubeadm reads; write TARGET[SUFFIX][+strategic|+merge|+json].yaml, where TARGET is "+oneOf(patchTargets)),
	"yaml": checkEmbeddedYAML,

	"labelKey":      checkLabelKey,
	"labelValue":    require(passes(content.IsLabelValue), "%s is not a valid value; use "+labelSyntax),
	"nodeLabel":     refuse(IsKubeletLabel, "is set by the kubelet; remove it"),
	"endpointLabel": refuse(isOneOf(CalicoOwnerLabel), "makes Calico delete the endpoint; remove it"),
	"selector":      require(isSelector, `%s is not a selector; write it as for kubectl --selector, such as "tier=batch,!gpu"`),
	"interface":     require(matches(`^(\*|[\w.-]{1,15})$`), `%s is not an interface; use "*" or a name of at most 15 letters, digits, "_", "." and "-"`),
	"profile":       require(passes(validation.IsDNS1123Subdomain), "%s is not a profile's name; use one such as "+AllowProfile),
}

const (
	notURL      = "is not a URL; write http://HOST[:PORT][/PATH] or the same with https, without spaces"
	labelSyntax = `at most 63 letters, digits, "-", "_" and ".", with a letter or digit first and last`
	// ReservedPrefix starts the labels and taints that this program sets itself.
	ReservedPrefix = "multipass-autoscaler.io/"
)

var (
	flagPattern      = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)
	vmImagePattern   = regexp.MustCompile(`^(\w[\w.:+-]*|(file|https?)://[^\x00-\x1f]+)$`)
	patchTargets     = []string{"kubeletconfiguration", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "corednsdeployment", kubeProxyTarget}
	patchNamePattern = regexp.MustCompile(`^(` + strings.Join(patchTargets, "|") + `)[\w.-]*(\+(strategic|merge|json))?\.(yaml|json)$`)
)

// refuse makes a format of a test for a mistake. A %s in the complaint stands for the text.
func refuse(isMistake func(string) bool, complaint string) format {
	return func(text string) error {
		if isMistake(text) {
			return errors.New(strings.Replace(complaint, "%s", quote(text), 1))
		}
		return nil
	}
}

func require(isValid func(string) bool, complaint string) format {
	return refuse(func(text string) bool { return !isValid(text) }, complaint)
}

func matches(pattern string) func(string) bool { return regexp.MustCompile(pattern).MatchString }

func isOneOf(choices ...string) func(string) bool {
	return func(text string) bool { return slices.Contains(choices, text) }
}

func passes(validate func(string) []string) func(string) bool {
	return func(text string) bool { return len(validate(text)) == 0 }
}

func isClusterName(name string) bool {
	return len(name) <= maxClusterName && len(validation.IsDNS1035Label(name)) == 0
}

func isNamedAsToken(path string) bool { return secret.HasToken(filepath.Base(path)) }

func isSelector(text string) bool {
	_, err := labels.Parse(text)
	return err == nil
}

// IsKubeletLabel reports whether every kubelet sets a label itself.
func IsKubeletLabel(key string) bool {
	return slices.Contains([]string{corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch"}, key)
}

func checkLabelKey(name string) error {
	switch {
	case len(content.IsLabelKey(name)) > 0:
		return fmt.Errorf("%s is not a valid key; use %s, after an optional prefix such as example.com/", quote(name), labelSyntax)
	case strings.HasPrefix(name, ReservedPrefix):
		return fmt.Errorf("keys under %s are reserved; use another prefix", ReservedPrefix)
	}
	return nil
}

func checkVMImage(image string) error {
	if err := checkEscapes(image); err != nil || vmImagePattern.MatchString(image) {
		return err
	}
	return fmt.Errorf("%s is not an image; use a name that `multipass find` lists, such as 24.04, or a file:// or https:// URL", quote(image))
}

func checkContainerImage(image string) error {
	if _, err := reference.ParseDockerRef(image); err != nil {
		return fmt.Errorf("%s is not a container image (%.200w); write a reference such as docker.io/library/nginx:1.27", quote(image), err)
	}
	return nil
}

// checkEscapes refuses a path such as "C:\temp", in which YAML has read a tab.
func checkEscapes(path string) error {
	if strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp) }) {
		return fmt.Errorf("%s holds a control character; %s", quote(path), yamlfile.BackslashAdvice)
	}
	return nil
}

// checkEmbeddedYAML finds now the syntax errors that kubeadm would find minutes later, in a guest.
func checkEmbeddedYAML(text string) error {
	if _, err := yamlfile.Parse([]byte(text)); err != nil {
		return fmt.Errorf("in its text: %w", err)
	}
	return nil
}
