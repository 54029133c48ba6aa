package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"multipass-autoscaler/internal/base/terminal"
)

// outputFormat is the value of -o.
type outputFormat string

const (
	outputText outputFormat = "text"
	outputJSON outputFormat = "json"
)

// resultPrinted marks a command whose stdout has its one JSON value, even if it then fails.
const resultPrinted = "result printed"

func addOutputFlag(cmd *cobra.Command) *outputFormat {
	format := outputText
	cmd.Flags().VarP(&format, "output", "o", "print the result as text or json")
	formats := cobra.FixedCompletions([]string{string(outputText), string(outputJSON)}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", formats))
	return &format
}

func (f *outputFormat) String() string { return string(*f) }

func (*outputFormat) Type() string { return "FORMAT" }

func (f *outputFormat) Set(value string) error {
	if value != string(outputText) && value != string(outputJSON) {
		return errors.New("use text or json")
	}
	*f = outputFormat(value)
	return nil
}

// print writes a command's result: the value as JSON, or else whatever text writes.
func (f *outputFormat) print(cmd *cobra.Command, value any, text func(io.Writer) error) error {
	if *f == outputText {
		return text(terminal.Plain(cmd.OutOrStdout()))
	}
	cmd.Annotations = map[string]string{resultPrinted: "true"}
	return writeJSON(cmd.OutOrStdout(), value, "  ")
}

// printLine is print for a result whose text is one line.
func (f *outputFormat) printLine(cmd *cobra.Command, value any, format string, args ...any) error {
	return f.print(cmd, value, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, format+"\n", args...)
		return err
	})
}

// writeJSON writes one line if indent is empty.
func writeJSON(w io.Writer, value any, indent string) error {
	if message, ok := value.(proto.Message); ok {
		data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
		if err != nil {
			return err
		}
		value = json.RawMessage(data)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// wantsJSON reads the command line again, because cobra stops at its first mistake.
func wantsJSON(cmd *cobra.Command, args []string) bool {
	name := "output"
	if own := cmd.Flags().ShorthandLookup("o"); own != nil {
		if own.Value.String() == string(outputJSON) {
			return true
		}
		name = own.Name
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.StringP(name, "o", "", "")
	return flags.Parse(args) == nil && *format == string(outputJSON)
}
