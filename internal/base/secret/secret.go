// Package secret keeps secrets out of what is printed, logged and stored, by their values.
package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mask stands in a secret's place.
const Mask = "xxxxx"

// shortest is the length below which a value is hidden only where it is known to be the secret.
// Masking each "a" of a log would tell the password, and leave nothing to read.
const shortest = 4

// Set holds the values that must not show.
type Set []string

// Hide masks the set's values in a text, and those that In finds there.
func (s Set) Hide(text string) string {
	text = inURLs.ReplaceAllStringFunc(text, hideUserinfo)
	return slices.Concat(s, In(text)).Replacer().Replace(text)
}

// Replacer masks the set's values alone. It is for many texts.
func (s Set) Replacer() *strings.Replacer {
	values := slices.DeleteFunc(slices.Clone(s), func(value string) bool { return len(value) < shortest })
	// The longest go first, as one may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, value := range slices.Compact(values) {
		pairs = append(pairs, value, Mask)
	}
	return strings.NewReplacer(pairs...)
}

var (
	inURLs         = regexp.MustCompile(`://\S*@`)
	bootstrapToken = regexp.MustCompile(`\b[a-z0-9]{6}\.([a-z0-9]{16})\b`)
	privateKey     = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`)
)

// In returns the values that their own format declares to be secret: the credentials in a URL, the second
// half of a bootstrap token, and the lines of a private key.
func In(text string) Set {
	var found Set
	for _, start := range inURLs.FindAllString(text, -1) {
		if user, password := userinfo(start); password != "" && password != Mask {
			plain, _ := url.PathUnescape(password)
			whole, _ := url.PathUnescape(user + password)
			found = append(found, password, plain, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	for _, token := range bootstrapToken.FindAllStringSubmatch(text, -1) {
		found = append(found, token[1])
	}
	for _, key := range privateKey.FindAllStringSubmatch(text, -1) {
		found = append(found, slices.DeleteFunc(strings.Fields(key[1]), func(line string) bool { return line == Mask })...)
	}
	return found
}

// HasToken reports whether a text holds a bootstrap token.
func HasToken(text string) bool { return bootstrapToken.MatchString(text) }

// userinfo splits the credentials of a URL that is given from its "://" to its last "@". The user ends with its
// colon. A name that stands alone is a token, and so the password.
func userinfo(start string) (user, password string) {
	info := start[len("://"):]
	if end := strings.IndexAny(info, "/?#"); end >= 0 {
		// If what precedes it is no host, then the character belongs to a password that was not escaped.
		if _, err := url.Parse("//" + info[:end]); err == nil {
			info = info[:end]
		}
	}
	info = info[:max(strings.LastIndex(info, "@"), 0)]
	split := strings.Index(info, ":") + 1
	return info[:split], info[split:]
}

func hideUserinfo(start string) string {
	user, password := userinfo(start)
	if password == "" {
		return start
	}
	return "://" + user + Mask + start[len("://"+user+password):]
}
