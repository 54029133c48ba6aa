package config

// decodeCloudInit returns the value that cloud-init would read from n.
func (p *problems) decodeCloudInit(key string, n node, depth int) any {
	if n.null() {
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

func cloudInitScalar(n node, text string) any {
	var value any
	err := n.unmarshal(&value)
	// y and n are booleans to yaml.v2, but text to cloud-init.
	if _, isBool := value.(bool); err != nil || isBool && len(text) == 1 {
		return text
	}
	return value
}
