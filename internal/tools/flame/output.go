package flame

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Stdout is the file name that stands for standard output.
const Stdout = "-"

type format struct {
	name, extension string
	encode          func(*Profile) ([]byte, error)
}

// Output is where a profile goes, and in which format.
type Output struct {
	File   string
	format format
	stdout io.Writer
}

// NewOutput fails now rather than after the sampling, and changes no file yet. Without a format it
// goes by the file's extension, and without a file it adds the format's to defaultStem.
func NewOutput(file, formatName, defaultStem string, stdout io.Writer) (Output, error) {
	format, err := chooseFormat(formatName, strings.ToLower(filepath.Ext(file)))
	if err != nil {
		return Output{}, err
	}
	file = cmp.Or(file, defaultStem+format.extension)
	if file != Stdout {
		if err := checkWritable(file); err != nil {
			return Output{}, fmt.Errorf("%w; name another file with --file", err)
		}
	}
	return Output{file, format, stdout}, nil
}

func chooseFormat(name, extension string) (format, error) {
	formats := []format{{"svg", ".svg", encodeSVG}, {"speedscope", ".json", encodeSpeedscope}, {"folded", ".txt", encodeFolded}}
	for _, f := range formats {
		if name == f.name || name == "" && (extension == f.extension || extension == "."+f.name) {
			return f, nil
		}
	}
	switch {
	case name != "":
		return format{}, fmt.Errorf("there is no format %q; choose svg, speedscope or folded", name)
	case extension != "":
		return format{}, fmt.Errorf("no format has the extension %s; use .svg, .json or .txt, or give --format", extension)
	default:
		return formats[0], nil
	}
}

func checkWritable(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		defer os.Remove(name)
	} else if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(name, os.O_WRONLY, 0)
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Write replaces the file.
func (o Output) Write(profile *Profile) error {
	data, err := o.format.encode(profile)
	if err != nil {
		return err
	}
	if o.File == Stdout {
		_, err = o.stdout.Write(data)
		return err
	}
	return os.WriteFile(o.File, data, 0o666)
}
