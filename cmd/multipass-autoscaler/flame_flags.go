package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// seconds is a flag's value that is written as a number, as the plugin has it, or with a unit.
type seconds float64

func (s *seconds) String() string { return fmt.Sprint(float64(*s)) }

func (*seconds) Type() string { return "SECONDS" }

func (s *seconds) Set(text string) error {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		*s = seconds(number)
		return nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("use a number of seconds, such as 0.5, or a duration, such as 2m")
	}
	*s = seconds(duration.Seconds())
	return nil
}

// reportFormat is the -o of flame, which is easily taken for the name of the file.
type reportFormat struct{ outputFormat }

func (f *reportFormat) Set(value string) error {
	if err := f.outputFormat.Set(value); err != nil {
		return fmt.Errorf("%w, and name the file with --file", err)
	}
	return nil
}
