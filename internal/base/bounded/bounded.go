// Package bounded reads input whose size somebody else chose.
package bounded

import (
	"errors"
	"io"
)

// ErrTooLarge says that the input goes on beyond the limit.
var ErrTooLarge = errors.New("too large")

// ReadAll reads r to its end, or returns ErrTooLarge as soon as r has given more than limit bytes.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(Reader(r, limit, ErrTooLarge))
	if err != nil {
		return nil, err
	}
	return data, nil
}

// Reader fails with tooLarge as soon as r has given more than limit bytes.
func Reader(r io.Reader, limit int64, tooLarge error) io.Reader {
	return &reader{io.LimitedReader{R: r, N: limit + 1}, tooLarge}
}

type reader struct {
	limited  io.LimitedReader
	tooLarge error
}

func (r *reader) Read(buffer []byte) (int, error) {
	n, err := r.limited.Read(buffer)
	if r.limited.N == 0 {
		return 0, r.tooLarge
	}
	return n, err
}
