package config

import (
	"errors"
	"fmt"

	"multipass-autoscaler/multipass"
)

// decodeCloudInit returns the value that cloud-init would read from n.
func (p *problems) decodeCloudInit(key string, n node, depth int) any {
	if n.null() || p.rejectTag(key, n) {
		return nil
	}
	if depth > maxCloudInitDepth {
		p.rejectf(key, "is nested too deeply; the limit is %d levels", maxCloudInitDepth)
		return nil
	}
	if text, ok := n.text(); ok {
		return cloudInitScalar(n, text)
	}
	if items, ok := n.list(); ok {
		list := make([]any, len(items))
		for i, n := range items {
			p.lines[item(key, i)] = n.line()
			list[i] = p.decodeCloudInit(item(key, i), n, depth+1)
		}
		return list
	}
	mapping := map[any]any{}
	for _, entry := range p.mapping(key, n) {
		mapping[entry.name] = p.decodeCloudInit(child(key, entry.name), entry.value, depth+1)
	}
	return mapping
}

// cloudInitScalar keeps as text what writing the value out again would change.
func cloudInitScalar(n node, text string) any {
	var value any
	if n.unmarshal(&value) != nil {
		return text
	}
	switch value.(type) {
	case bool:
		// y and n are booleans to yaml.v2, but text to cloud-init.
		if len(text) == 1 {
			return text
		}
	case float64:
		// Such as the version 1.30.
		if fmt.Sprint(value) != text {
			return text
		}
	}
	return value
}

// checkCloudInit refuses what would not reach the guest as it was written.
func (p *problems) checkCloudInit(key string, cloudInit map[string]any) {
	_, err := multipass.EncodeUserData(cloudInit)
	errs := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		errs = joined.Unwrap()
	}
	for _, err := range errs {
		if retyped, ok := errors.AsType[*multipass.RetypedError](err); ok {
			p.addf(key+"."+retyped.Key, "%s would not reach the guest as this text, because Multipass drops quotes; "+
				"write a plain number or boolean if you mean one, or else set it through write_files or runcmd", quote(retyped.Value))
		} else if err != nil {
			p.addf(key, "%v", err)
		}
	}
}
