package config

import (
	"fmt"
	"strings"

	"github.com/hbollon/go-edlib"
)

// DidYouMean returns a question about the choice that word is a likely slip for, or nothing.
func DidYouMean(word string, choices []string) string {
	word = strings.ToLower(word)
	best, nearest := "", 1+min(len(word)/3, 3)
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		if len(word) > 2*len(lower)+2 {
			continue
		}
		distance := edlib.OSADamerauLevenshteinDistance(word, lower)
		// Such as mem for memory, or maxSize for max.
		if len(word) >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			distance = min(distance, 1)
		}
		if distance < nearest {
			best, nearest = choice, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" did you mean %q?", best)
}
