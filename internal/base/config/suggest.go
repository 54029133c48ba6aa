package config

import (
	"fmt"
	"strings"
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
		distance := editDistance(word, lower)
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

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
