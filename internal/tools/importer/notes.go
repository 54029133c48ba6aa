package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	namesShown    = 5
	maxNameLength = 200
)

// Note is one way in which the result differs from the cluster, or may.
type Note struct {
	What string `json:"what"`
	// Count is the number of Names. Both are empty if the note is about the whole cluster.
	Count int      `json:"count"`
	Names []string `json:"names"`
}

// String is one line, with the first few names.
func (n Note) String() string {
	if n.Count == 0 {
		return n.What + "."
	}
	names := strings.Join(n.Names[:min(n.Count, namesShown)], ", ")
	if n.Count > namesShown {
		names += ", ..."
	}
	return fmt.Sprintf("%s (%d: %s).", n.What, n.Count, names)
}

// notes holds the names that each remark is about.
type notes map[string]sets.Set[string]

// add makes no note without a name.
func (n *notes) add(what string, names ...string) {
	for _, name := range names {
		n.state(what)
		(*n)[what].Insert(oneLine(name))
	}
}

// state makes a note about the whole cluster.
func (n *notes) state(what string) {
	if *n == nil {
		*n = notes{}
	}
	if (*n)[what] == nil {
		(*n)[what] = sets.New[string]()
	}
}

// oneLine keeps a name from ending the comment that it is in, or steering a terminal.
func oneLine(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, fmt.Sprintf("%.*s", maxNameLength, name))
}

func (n notes) list() []Note {
	list := []Note{}
	for what, names := range n {
		list = append(list, Note{What: what, Count: len(names), Names: sets.List(names)})
	}
	slices.SortFunc(list, func(a, b Note) int { return cmp.Compare(a.What, b.What) })
	return list
}
