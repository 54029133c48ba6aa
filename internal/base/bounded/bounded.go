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
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, nil
}
