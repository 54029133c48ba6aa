package dump

import (
	"bytes"
	"strconv"
	"sync"

	yaml "go.yaml.in/yaml/v3"
)

// blocks turns YAML as kubectl indents it into JSON, without a look at the fields that are not wanted. The YAML
// library is too slow for a whole dump, so it gets only the values that are not plain words.
type blocks struct {
	text, out []byte
	lines     []line
	// parsed holds what the library has made of recent entries, as a workload's pods all have the same.
	parsed map[string]*yaml.Node
}

const maxParsed, maxParsedBytes = 256, 8 << 10

// line is one that is neither blank nor a comment. The offsets are into the whole text.
type line struct {
	start, content, end int
	// next is where the line after it starts, blank lines and comments aside.
	next int
}

func (l line) indent() int { return l.content - l.start }

var converters = sync.Pool{New: func() any { return &blocks{parsed: map[string]*yaml.Node{}} }}

// convertBlocks takes whole lines. It reports false for anything that it is not sure of.
func convertBlocks(text []byte) ([]byte, bool) {
	b := converters.Get().(*blocks)
	defer converters.Put(b)
	lines := b.lines[:0]
	for rest := 0; rest < len(text); {
		start, content := rest, rest+indentOf(text[rest:])
		end := content + bytes.IndexByte(text[content:], '\n')
		if rest = end + 1; isBlank(text[content:end]) {
			continue
		}
		if len(lines) > 0 {
			lines[len(lines)-1].next = start
		}
		lines = append(lines, line{start, content, end, len(text)})
	}
	b.text, b.lines, b.out = text, lines, make([]byte, 0, 2048)
	ok := len(lines) > 0 && b.mapping(lines, objectFields)
	return b.out, ok
}

func (b *blocks) content(l line) []byte { return b.text[l.content:l.end] }

// maxIndent bounds the recursion.
const maxIndent = 200

func (b *blocks) mapping(lines []line, wanted fields) bool {
	b.out = append(b.out, '{')
	for indent := lines[0].indent(); len(lines) > 0; {
		key, value, isEntry := cutKey(b.content(lines[0]))
		if !isEntry || lines[0].indent() != indent || indent > maxIndent {
			return false
		}
		n := 1
		for n < len(lines) && (lines[n].indent() > indent || lines[n].indent() == indent && isDash(b.content(lines[n]))) {
			n++
		}
		if below, isWanted := wanted.lookup(key); isWanted && !b.entry(key, value, lines[:n], below) {
			return false
		}
		if lines = lines[n:]; string(key) == "kind" {
			wanted = wanted.afterKind(value)
		}
	}
	b.out = append(b.out, '}')
	return true
}

func (b *blocks) entry(key, value []byte, lines []line, wanted fields) bool {
	b.out = append(append(append(appendComma(b.out), '"'), key...), '"', ':')
	start, first := len(b.out), lines[0]
	switch {
	case len(lines) == 1 && b.scalar(value):
		return true
	case len(lines) > 1 && len(value) == 0 && b.collection(lines[1:], wanted):
		return true
	}
	text := append(bytes.Repeat([]byte(" "), first.indent()), b.text[first.content:lines[len(lines)-1].next]...)
	node := b.parsed[string(text)]
	if node == nil {
		var err error
		if node, err = parseYAML(text); err != nil || len(node.Content) != 2 {
			return false
		}
		if len(b.parsed) == maxParsed {
			clear(b.parsed)
		}
		if len(text) <= maxParsedBytes {
			b.parsed[string(text)] = node
		}
	}
	b.out = appendNode(b.out[:start], node.Content[1], wanted)
	return true
}

func (b *blocks) collection(lines []line, wanted fields) bool {
	if !isDash(b.content(lines[0])) {
		return b.mapping(lines, wanted)
	}
	b.out = append(b.out, '[')
	for indent := lines[0].indent(); len(lines) > 0; {
		if lines[0].indent() != indent || !isDash(b.content(lines[0])) {
			return false
		}
		n := 1
		for n < len(lines) && lines[n].indent() > indent {
			n++
		}
		b.out = appendComma(b.out)
		lines[0].content += 1 + indentOf(b.content(lines[0])[1:])
		if isScalar := n == 1 && b.scalar(b.content(lines[0])); !isScalar && !b.mapping(lines[:n], wanted) {
			return false
		}
		lines = lines[n:]
	}
	b.out = append(b.out, ']')
	return true
}

// scalar converts a value that can mean only one thing.
func (b *blocks) scalar(value []byte) bool {
	switch text := string(value); {
	case text == "true", text == "false", text == "null", text == "{}", text == "[]", isInteger(text), isSimplyQuoted(value):
		b.out = append(b.out, value...)
	case isWord(value):
		b.out = append(append(append(b.out, '"'), value...), '"')
	default:
		return false
	}
	return true
}

// cutKey splits a line whose key is a plain word.
func cutKey(content []byte) (key, value []byte, isEntry bool) {
	for i, c := range content {
		if c == ':' && i > 0 && (i+1 == len(content) || content[i+1] == ' ') {
			return content[:i], bytes.Trim(content[i+1:], " "), true
		}
		if !wordBytes[c] {
			break
		}
	}
	return nil, nil, false
}

var wordBytes = func() (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-=:@%" {
		set[c] = true
	}
	return set
}()

func isInteger(text string) bool {
	if text == "" || text[0] > '9' {
		return false
	}
	number, err := strconv.Atoi(text)
	return err == nil && strconv.Itoa(number) == text
}

func isSimplyQuoted(value []byte) bool {
	return len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' &&
		!bytes.ContainsFunc(value[1:len(value)-1], func(r rune) bool { return r == '"' || r == '\\' || r < ' ' })
}

// isWord is true for text that YAML cannot take for anything else.
func isWord(value []byte) bool {
	for _, c := range value {
		if !wordBytes[c] {
			return false
		}
	}
	switch string(value) {
	case "", "-", "True", "TRUE", "False", "FALSE", "Null", "NULL":
		return false
	}
	const numeric = "0123456789abcdefABCDEFxXoO_.-"
	mayBeNumber := value[0] == '.' || value[0] <= '9' && len(bytes.Trim(value, numeric)) == 0
	return !mayBeNumber && value[0] != '@' && value[0] != '%' && value[len(value)-1] != ':'
}
