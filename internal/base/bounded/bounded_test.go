package bounded

import (
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadAll(t *testing.T) {
	for name, test := range map[string]struct {
		input io.Reader
		want  string
		err   error
	}{
		"at the limit":    {input: strings.NewReader("four"), want: "four"},
		"one byte beyond": {input: strings.NewReader("four!"), err: ErrTooLarge},
		"without end":     {input: rand.Reader, err: ErrTooLarge},
		"broken":          {input: iotest.ErrReader(io.ErrClosedPipe), err: io.ErrClosedPipe},
	} {
		got, err := ReadAll(test.input, 4)
		if string(got) != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, err, test.want, test.err)
		}
	}
}
