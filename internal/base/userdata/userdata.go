// Package userdata writes cloud-init user-data so that it survives its way through Multipass.
package userdata

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v2"
)

// RetypedError is a string in user-data that would reach the guest as something else.
type RetypedError struct {
	// Key is a path such as "users[0].name".
	Key   string
	Value string
}

func (e RetypedError) Error() string {
	return fmt.Sprintf("%s: Multipass drops the quotes around %q, so the guest would not read it as text; set it through write_files or runcmd", e.Key, e.Value)
}

// Encode turns a cloud-config of yaml.v2 values into user-data, or nothing if it is empty.
//
// Multipass parses user-data and writes it out again without quotes, so "1.30" becomes 1.3. Files
// and commands are rewritten into forms that survive. Each other such string is a RetypedError.
func Encode(cloudConfig map[string]any) ([]byte, error) {
	if len(cloudConfig) == 0 {
		return nil, nil
	}
	var problems []error
	for _, text := range Retyped(cloudConfig) {
		problems = append(problems, text)
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return yaml.Marshal(protect(cloudConfig))
}

// Retyped lists the strings that Encode has no way to protect, by key.
func Retyped(cloudConfig map[string]any) []RetypedError {
	var found []RetypedError
	for key, value := range protect(cloudConfig) {
		found = slices.Concat(found, findRetyped(key, key), findRetyped(key, value))
	}
	slices.SortFunc(found, func(a, b RetypedError) int { return strings.Compare(a.Error(), b.Error()) })
	return found
}

func protect(cloudConfig map[string]any) map[string]any {
	safe := maps.Clone(cloudConfig)
	for key, value := range safe {
		switch key {
		case "write_files":
			safe[key] = eachItem(value, protectFile)
		case "runcmd", "bootcmd":
			safe[key] = eachItem(value, protectCommand)
		case "mounts":
			safe[key] = eachItem(value, protectMount)
		case "mount_default_fields":
			safe[key] = protectMount(value)
		}
	}
	return safe
}

// eachItem returns a changed copy of a list, and any other value as it is.
func eachItem(list any, change func(any) any) any {
	items, ok := list.([]any)
	if !ok {
		return list
	}
	changed := make([]any, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

var octal = regexp.MustCompile(`^[0-7]+$`)

func protectFile(item any) any {
	file, ok := item.(map[any]any)
	if !ok {
		return item
	}
	file = maps.Clone(file)
	if mode, ok := file["permissions"].(string); ok && octal.MatchString(mode) {
		file["permissions"] = "0o" + mode // text to YAML 1.1, and octal to cloud-init
	}
	encoding, _ := file["encoding"].(string)
	inBase64, known := map[string]string{"": "b64", "text/plain": "b64", "gz": "gz+b64", "gzip": "gz+b64"}[encoding]
	if content, ok := file["content"].(string); ok && retyped(content) && known {
		// The newline, which decoding ignores, keeps the encoded form quoted.
		file["content"], file["encoding"] = base64.StdEncoding.EncodeToString([]byte(content))+"\n", inBase64
	}
	return file
}

func protectMount(fields any) any { return eachItem(fields, protectField) }

// protectField makes a number of a field of fstab such as "0", which cloud-init turns into the same text again.
func protectField(field any) any {
	if number, err := strconv.Atoi(fmt.Sprint(field)); err == nil && strconv.Itoa(number) == field {
		return number
	}
	return field
}

// protectCommand turns a list of words into the line of shell that cloud-init would make of it.
func protectCommand(item any) any {
	switch command := item.(type) {
	case string:
		if retyped(command) {
			return command + "\n"
		}
	case []any:
		if findRetyped("", command) != nil {
			words := make([]string, len(command))
			for i, word := range command {
				// Bare, a first word such as if or A=1 would mean something to the shell, and true to YAML.
				words[i] = "'" + strings.ReplaceAll(fmt.Sprint(word), "'", `'\''`) + "'"
			}
			return strings.Join(words, " ")
		}
	}
	return item
}

func findRetyped(key string, value any) []RetypedError {
	var problems []RetypedError
	switch value := value.(type) {
	case string:
		if retyped(value) {
			problems = append(problems, RetypedError{Key: key, Value: value})
		}
	case []any:
		for i, item := range value {
			problems = append(problems, findRetyped(fmt.Sprintf("%s[%d]", key, i), item)...)
		}
	case map[any]any:
		for name, item := range value {
			child := fmt.Sprintf("%s.%v", key, name)
			problems = append(append(problems, findRetyped(child, name)...), findRetyped(child, item)...)
		}
	}
	return problems
}

// notText matches what cloud-init's YAML 1.1 reads as a boolean, a number, a date or a special key.
// Multipass keeps the quotes around nulls, and around anything with a colon.
var notText = regexp.MustCompile(`^(` + strings.Join([]string{
	`yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF`,
	`[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)`,
	`[-+]?([0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?`,
	`[-+]?\.(inf|Inf|INF|nan|NaN|NAN)`,
	`\d{4}-\d\d-\d\d`,
	`<<|=`,
}, "|") + `)$`)

func retyped(text string) bool {
	return notText.MatchString(text) || !utf8.ValidString(text)
}
