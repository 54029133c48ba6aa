package admin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/duration"

	"multipass-autoscaler/internal/base/terminal"
)

// none fills an empty cell, so that awk finds each column in its place.
const none = "-"

// padding is what a row has after its last cell that is not empty.
var padding = regexp.MustCompile(`(?m) +$`)

func table(rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	return padding.ReplaceAllString(out.String(), "")
}

// list is empty if there is no entry. An entry may have several lines.
func list(title string, entries []string) string {
	if len(entries) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(title + ":\n")
	for _, entry := range entries {
		out.WriteString("  " + strings.ReplaceAll(terminal.Printable(strings.TrimSpace(entry)), "\n", "\n    ") + "\n")
	}
	return out.String()
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(terminal.Printable(text)), " ")
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func age(since *timestamppb.Timestamp, now time.Time) string {
	return duration.HumanDuration(max(0, now.Sub(since.AsTime())))
}
