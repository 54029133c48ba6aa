package config

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/yamlfile"
)

// secretKey matches the names under which cloud-init, kubeadm and programs' flags take a secret.
var secretKey = regexp.MustCompile(`(?i)(password|passwd|passphrase|token|secret|private([-_]?key)?|(certificate|activation|account|registration|validation)[-_]?key)$`)

// secretsOf returns the secrets of a configuration, or of a file that was meant to be one.
func secretsOf(root *yaml.Node) secret.Set {
	var all secret.Set
	yamlfile.Walk(root, func(keys []string, value *yaml.Node) { all = append(all, secretsAt(keys, value)...) })
	return all
}

// secretsAt returns the secrets in one value.
func secretsAt(keys []string, value *yaml.Node) secret.Set {
	text, found := value.Value, append(secret.In(value.Value), secretsInKeys(value)...)
	switch {
	case len(keys) == 0:
	case keys[len(keys)-1] == "initArgs" || keys[len(keys)-1] == "joinArgs":
		found = append(found, secretArgs(value)...)
	case slices.Contains(keys, "runcmd") || slices.Contains(keys, "bootcmd"):
		found = slices.Concat(found, secretArgs(value), secretAssignments(text))
	case value.Kind == yaml.MappingNode:
		// As in a container's environment, and in kubeadm's extraArgs.
		if pair := value.Content; len(pair) == 4 && pair[0].Value == "name" && pair[2].Value == "value" && secretKey.MatchString(pair[1].Value) {
			found = append(found, pair[3].Value)
		}
	case keys[0] == "manifests" || keys[len(keys)-1] == "image":
		// A link that works for a while is signed in its query.
		if link, err := url.Parse(text); err == nil && link.RawQuery != "" {
			found = append(found, link.RawQuery)
		}
	case keys[0] == "kubeadm" && (slices.Contains(keys, "config") || slices.Contains(keys, "patches")):
		documents, _ := yamlfile.Parse([]byte(text))
		for _, document := range documents {
			found = append(found, secretsOf(document)...)
		}
	case slices.Contains(keys, "chpasswd") && keys[len(keys)-1] == "list":
		for line := range strings.Lines(text) {
			_, password, _ := strings.Cut(strings.TrimSpace(line), ":")
			found = append(found, password)
		}
	case slices.Contains(keys, "write_files") && keys[len(keys)-1] == "content":
		found = append(found, secretAssignments(text)...)
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if plain := string(decoded); err == nil && (strings.HasPrefix(plain, gzipStart) || len(secret.In(plain))+len(secretAssignments(plain)) > 0) {
			found = append(found, strings.Fields(text)...)
		}
	case slices.Contains(keys, "wireguard"):
		found = append(found, secretAssignments(text)...)
	case isSecretValue(keys, value) && len(found) == 0:
		found = append(found, strings.TrimSpace(text))
	}
	return found
}

func secretsInKeys(node *yaml.Node) (found secret.Set) {
	for _, key := range keyNodes(node) {
		found = slices.Concat(found, secret.In(key.Value), secretAssignments(key.Value))
		if _, value, is := cutSecret(key.Value); is {
			found = append(found, value)
		}
	}
	return found
}

// keyNodes is for text that has become a key by mistake, such as {password:x} with no space, or a command with a colon in it.
func keyNodes(node *yaml.Node) (keys []*yaml.Node) {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		keys = append(keys, node.Content[i])
	}
	return keys
}

// cutSecret splits a key that was meant as NAME: SECRET.
func cutSecret(key string) (name, value string, is bool) {
	name, value, _ = strings.Cut(key, ":")
	return name, value, value != "" && isSecret(name, value)
}

func isSecretValue(keys []string, value *yaml.Node) bool {
	if len(keys) == 0 || value.Kind != yaml.ScalarNode || value.Value == "" || slices.Contains(keys, "labels") {
		return false
	}
	// In this list, "user: password" with a space is a mapping.
	listed := len(keys) > 2 && slices.Contains(keys, "chpasswd") && slices.Contains(keys[:len(keys)-1], "list")
	return listed || isSecret(keys[len(keys)-1], value.Value)
}

// isSecret passes over switches, such as lock_passwd: true.
func isSecret(name, value string) bool {
	_, err := parseBool(value)
	return err != nil && secretKey.MatchString(name)
}

// gzipStart marks a file that is hidden whole, as it is not looked into.
const gzipStart = "\x1f\x8b"

var assignment = regexp.MustCompile(`([\w-]+)"? *[=:] *["']?([^\s"'$/][^\s"']*)`)

// secretAssignments finds NAME=VALUE and NAME: VALUE in a file or a script.
func secretAssignments(text string) (found secret.Set) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if isSecret(match[1], match[2]) {
			found = append(found, match[2])
		}
	}
	return found
}

// secretArgs takes a command's arguments, as a list or as one line.
func secretArgs(args *yaml.Node) (found secret.Set) {
	words := strings.Fields(strings.ReplaceAll(args.Value, "=", " "))
	for _, arg := range args.Content {
		words = append(words, strings.Fields(strings.ReplaceAll(arg.Value, "=", " "))...)
	}
	for i := 1; i < len(words); i++ {
		if strings.HasPrefix(words[i-1], "--") && secretKey.MatchString(words[i-1]) && !strings.HasPrefix(words[i], "-") {
			found = append(found, words[i])
		}
	}
	return found
}

// maskSecrets hides each secret where it is set. Elsewhere it hides only long ones: a short password may also
// be the name of a user or a package, and masking those would tell it.
func maskSecrets(root *yaml.Node) {
	const unmistakable = 8
	long := slices.DeleteFunc(secretsOf(root), func(value string) bool { return len(value) < unmistakable }).Replacer()
	yamlfile.Walk(root, func(keys []string, value *yaml.Node) {
		for _, key := range keyNodes(value) {
			masked := secretAssignments(key.Value).Hide(key.Value)
			if name, _, is := cutSecret(key.Value); is {
				masked = name + ":" + secret.Mask
			}
			if masked != key.Value {
				key.SetString(masked)
			}
		}
		if value.Kind != yaml.ScalarNode {
			return
		}
		masked := secretsAt(keys, value).Hide(long.Replace(value.Value))
		if isSecretValue(keys, value) {
			masked = secret.Mask
		} else if slices.Contains(keys, "chpasswd") && keys[len(keys)-1] == "list" {
			masked = listedPassword.ReplaceAllString(value.Value, ":"+secret.Mask)
		}
		if masked != value.Value {
			value.SetString(masked)
		}
	})
}

var listedPassword = regexp.MustCompile(`:.*`)
