package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// yamlSplitter cuts a stream into documents, and a list into its items, by indentation alone.
type yamlSplitter struct {
	emit func(item) error
	line int
	// document has no items. They pass through item, one at a time.
	document, item   chunk
	hasItems, inList bool
	hasVersion       bool
	// dash is the column of the items' dashes, or -1 before the first.
	dash int
}

// chunk is some lines, and the number of the first.
type chunk struct {
	text  []byte
	first int
}

var (
	documentMark = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	itemsKey     = regexp.MustCompile(`^items:\s*(\s#.*)?$`)
)

func splitYAML(input io.Reader, emit func(item) error) error {
	s := &yamlSplitter{emit: emit}
	lines := bufio.NewScanner(input)
	lines.Buffer(make([]byte, batchBytes), maxObjectMiB<<20)
	var err error
	for err == nil && lines.Scan() {
		s.line++
		err = s.take(lines.Bytes())
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("line %d: %w", s.line+1, errObjectTooLarge)
	case lines.Err() != nil:
		return lines.Err()
	case s.document.first == 0 && s.item.first == 0 && err == nil:
		return errEmpty
	case err == nil:
		err = s.endDocument()
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", s.line, err)
	}
	return nil
}

func (s *yamlSplitter) take(text []byte) error {
	if s.inList {
		if taken, err := s.takeInList(text); taken || err != nil {
			return err
		}
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // Files that were joined each bring their own.
	isVersion := bytes.HasPrefix(text, []byte("apiVersion:"))
	isMark := len(text) >= 3 && (text[0] == '-' || text[0] == '.') && documentMark.Match(text)
	// kubectl prints no mark, so the output of two commands has none between them.
	if isMark || isVersion && s.hasVersion {
		if err := s.endDocument(); err != nil {
			return err
		}
	}
	s.hasVersion = s.hasVersion || isVersion
	switch {
	case isMark:
		text = bytes.TrimSpace(text[3:])
	case bytes.HasPrefix(text, []byte("items:")) && itemsKey.Match(text):
		s.hasItems, s.inList, s.dash = true, true, -1
		return nil
	}
	return s.document.add(text, s.line)
}

func (s *yamlSplitter) takeInList(text []byte) (taken bool, err error) {
	indent := indentOf(text)
	switch content := text[indent:]; {
	case s.dash >= 0 && indent > s.dash, isBlank(content):
		return true, s.item.add(text, s.line)
	case isDash(content) && (s.dash < 0 || indent == s.dash):
		s.dash, text[indent] = indent, ' '
		return true, errors.Join(s.flush(&s.item), s.item.add(text, s.line))
	case indent > 0 || content[0] == '\t':
		return false, errors.New("not valid YAML: the line is not indented as the items of the list are")
	default:
		s.inList = false
		return false, s.flush(&s.item)
	}
}

func (c *chunk) add(text []byte, line int) error {
	if len(c.text) == 0 {
		if isBlank(text[indentOf(text):]) {
			return nil
		}
		c.first = line
	}
	if c.text = append(append(c.text, text...), '\n'); len(c.text) > maxObjectMiB<<20 {
		return errObjectTooLarge
	}
	return nil
}

func (s *yamlSplitter) flush(c *chunk) error {
	if len(c.text) == 0 {
		return nil
	}
	whole := chunk{bytes.Clone(c.text), c.first}
	c.text = c.text[:0]
	return s.emit(item{place: fmt.Sprint("the object at line ", whole.first), size: len(whole.text), read: whole.read})
}

func (c chunk) read() ([]snapshot.Entry, error) {
	data, err := c.toJSON()
	if err != nil {
		return nil, err
	}
	return decode(data, header{})
}

func (s *yamlSplitter) endDocument() error {
	hasItems := s.hasItems
	s.hasItems, s.inList, s.hasVersion = false, false, false
	if !hasItems {
		return s.flush(&s.document)
	}
	// The end is checked first, as the last item of a list that was cut short is likely to be broken too.
	rest, err := s.document.toJSON()
	if s.document.text = nil; err != nil {
		return errCutShort
	}
	if err := checkListEnd(rest); err != nil {
		return err
	}
	return s.flush(&s.item)
}

func indentOf(text []byte) (indent int) {
	for indent < len(text) && text[indent] == ' ' {
		indent++
	}
	return indent
}

// isBlank takes a line without its indentation, as isDash does.
func isBlank(content []byte) bool {
	return len(content) == 0 || content[0] == '#' || content[0] == '\t' && len(bytes.TrimSpace(content)) == 0
}

func isDash(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}
