package admin

import (
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/proto/adminpb"
)

// namesShown is how many of the pods that share an answer are named.
const namesShown = 3

// WhyReport is the long form of the answers.
func WhyReport(request *adminpb.WhyRequest, response *adminpb.WhyResponse) string {
	var sections []string
	for _, answer := range response.GetAnswers() {
		sections = append(sections, describeAnswer(answer))
	}
	if len(sections) == 0 {
		sections = []string{map[string]string{
			"": "No pod waits for a node, and there is no node.\n", "pod": "No pod waits for a node.\n", "node": "There is no node.\n",
		}[request.GetKind()]}
	}
	for _, note := range response.GetNotes() {
		sections = append(sections, oneLine(note)+"\n")
	}
	return strings.Join(sections, "\n")
}

func describeAnswer(answer *adminpb.Answer) string {
	var lines, remedies []string
	for _, reason := range answer.GetReasons() {
		line := reason.GetText() + " [" + reason.GetCause()
		if reason.GetGroup() != "" {
			line = "group " + reason.GetGroup() + ": " + line
		}
		if reason.GetInferred() {
			line += ", inferred"
		}
		lines = append(lines, oneLine(line+"]"))
		if remedy := "- " + oneLine(reason.GetRemedy()); reason.GetRemedy() != "" && !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	for _, quote := range answer.GetEvidence() {
		lines = append(lines, oneLine(quote))
	}
	if len(remedies) > 0 {
		lines = slices.Concat(lines, []string{"What would change it:"}, remedies)
	}
	return list(terminal.Printable(subject(answer)), lines)
}

func subject(answer *adminpb.Answer) string {
	names := answer.GetNames()
	text := strings.ToUpper(answer.GetKind()[:1]) + answer.GetKind()[1:]
	if len(names) > 1 {
		text += "s"
	}
	text += " " + someOf(names, namesShown)
	if answer.GetGroup() != "" {
		text += ", of group " + answer.GetGroup()
	}
	if answer.GetHost() != "" {
		text += ", on " + answer.GetHost()
	}
	return text
}

func someOf(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// pendingTable is the short form for pods. It is empty if none waits.
func pendingTable(status *adminpb.StatusResponse) string {
	const rowsShown = 10
	pending := status.GetPending()
	if status.GetSurveyFailed() {
		return "The cluster did not give its pods within a second. `why` waits longer.\n"
	}
	if len(pending) == 0 {
		return ""
	}
	rows := [][]string{{"PENDING", "WHY"}}
	for _, pods := range pending[:min(len(pending), rowsShown)] {
		rows = append(rows, []string{someOf(pods.GetNames(), 1), pods.GetSummary()})
	}
	if len(pending) > rowsShown {
		rows = append(rows, []string{"...", "`why` shows them all"})
	}
	return table(rows)
}
