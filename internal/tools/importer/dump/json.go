package dump

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// jsonSplitter reads one value after another, each a list or an object.
type jsonSplitter struct {
	input   io.Reader
	decoder *jsontext.Decoder
	emit    func(item) error
	// lines and offset are of all that the decoder has taken in. itemStart is where the present item began.
	lines             int
	offset, itemStart int64
	items             int
}

func splitJSON(input io.Reader, emit func(item) error) error {
	s := &jsonSplitter{input: input, emit: emit}
	s.decoder = jsontext.NewDecoder(s, lenient, jsontext.AllowDuplicateNames(true))
	for {
		if token, err := s.decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.locate(err)
		} else if token.Kind() != '{' {
			return s.locate(errNotAnObject)
		}
		if err := s.document(); err != nil {
			return s.locate(err)
		}
	}
}

func (s *jsonSplitter) Read(buffer []byte) (int, error) {
	if s.offset-s.itemStart > maxObjectMiB<<20 {
		return 0, errObjectTooLarge
	}
	n, err := s.input.Read(buffer[:min(len(buffer), batchBytes)])
	s.lines += bytes.Count(buffer[:n], []byte("\n"))
	s.offset += int64(n)
	return n, err
}

// locate replaces the decoder's own words, which quote the input.
func (s *jsonSplitter) locate(err error) error {
	unread := s.decoder.UnreadBuffer()
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		unread = unread[min(max(syntax.ByteOffset-s.decoder.InputOffset(), 0), int64(len(unread))):]
		if err = errors.New("not valid JSON"); errors.Is(syntax, io.ErrUnexpectedEOF) {
			err = errCutShort
		}
	}
	return fmt.Errorf("line %d: %w", 1+s.lines-bytes.Count(unread, []byte("\n")), err)
}

// document reads on from an opening brace.
func (s *jsonSplitter) document() error {
	hasItems := false
	rest, err := appendMembers(nil, s.decoder, objectFields, func(before []byte) error {
		hasItems = true
		var list header
		_ = json.Unmarshal(slices.Concat(before, []byte("}")), &list, lenient) // checkListEnd finds what is wrong with it.
		return s.list(list)
	})
	switch {
	case err != nil:
		return err
	case hasItems:
		return checkListEnd(rest)
	default:
		return s.item(rest, header{})
	}
}

func (s *jsonSplitter) list(list header) error {
	return eachElement(s.decoder, func() error {
		data, err := appendPruned(make([]byte, 0, 2048), s.decoder, objectFields)
		if err != nil {
			return err
		}
		return s.item(data, list)
	})
}

func (s *jsonSplitter) item(data []byte, list header) error {
	s.items++
	s.itemStart = s.offset
	return s.emit(item{
		place: fmt.Sprint("item ", s.items), size: len(data),
		read: func() ([]snapshot.Entry, error) { return decode(data, list) },
	})
}

func eachElement(decoder *jsontext.Decoder, read func() error) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// appendPruned copies the next value, without the fields that are not wanted.
func appendPruned(out []byte, decoder *jsontext.Decoder, wanted fields) (_ []byte, err error) {
	switch kind := decoder.PeekKind(); {
	case wanted != nil && kind == '{':
		if _, err := decoder.ReadToken(); err != nil {
			return nil, err
		}
		return appendMembers(out, decoder, wanted, nil)
	case wanted != nil && kind == '[':
		out = append(out, '[')
		err = eachElement(decoder, func() (err error) {
			out, err = appendPruned(appendComma(out), decoder, wanted)
			return err
		})
		return append(out, ']'), err
	default:
		value, err := decoder.ReadValue()
		return append(out, value...), err
	}
}

// appendMembers leaves a list of items to readItems, if there is that function.
func appendMembers(out []byte, decoder *jsontext.Decoder, wanted fields, readItems func(before []byte) error) ([]byte, error) {
	out = append(out, '{')
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		key := name[1 : len(name)-1]
		if bytes.IndexByte(key, '\\') >= 0 {
			key, _ = jsontext.AppendUnquote(nil, name) // The decoder has checked it.
		}
		switch below, isWanted := wanted.lookup(key); {
		case !isWanted:
			_, err = decoder.ReadValue()
		case readItems != nil && string(key) == "items":
			if decoder.PeekKind() == '[' {
				err = readItems(out)
			} else {
				err = decoder.SkipValue()
			}
		default:
			out = append(append(appendComma(out), name...), ':')
			isKind, start := string(key) == "kind", len(out)
			if out, err = appendPruned(out, decoder, below); err == nil && isKind {
				wanted = wanted.afterKind(out[start:])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.ReadToken()
	return append(out, '}'), err
}

// appendComma adds none before the first member or element.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}
