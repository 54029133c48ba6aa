package manifest

import (
	"bytes"
	"encoding/json"
	"text/template"
)

// Render fills in a manifest. Every value is to go through the function json, and so stays one value.
func Render(text string, values any) ([]Object, error) {
	toJSON := func(value any) (string, error) {
		data, err := json.Marshal(value)
		return string(data), err
	}
	parsed, err := template.New("manifest").Funcs(template.FuncMap{"json": toJSON}).Parse(text)
	if err != nil {
		return nil, err
	}
	var rendered bytes.Buffer
	if err := parsed.Execute(&rendered, values); err != nil {
		return nil, err
	}
	return Parse(rendered.Bytes())
}
