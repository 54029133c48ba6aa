package config

import "regexp"

var (
	tokenPattern       = regexp.MustCompile(`\b([a-z0-9]{6}\.)[a-z0-9]{16}\b`)
	urlPasswordPattern = regexp.MustCompile(`(://[^/:@\s]*:)[^/\s]+@`)
)

// hideSecrets masks join tokens and the passwords in URLs, because errors and output end up in logs.
func hideSecrets(text string) string {
	return tokenPattern.ReplaceAllString(urlPasswordPattern.ReplaceAllString(text, "${1}xxxxx@"), "${1}xxxxx")
}
