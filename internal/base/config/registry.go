package config

import (
	"net"
	"strconv"
)

// Registry is the provider's own, through which nodes pull.
type Registry struct {
	// Push is where it takes images. It is empty for nowhere.
	Push string `yaml:"push,omitempty" format:"pushAddress"`
	// CacheSize limits the public images that it keeps. Zero keeps none.
	CacheSize Size `yaml:"cacheSize"`
}

// Name starts that of each pushed image.
func (r Registry) Name() string {
	_, port, _ := splitAddress(r.Push)
	return net.JoinHostPort("localhost", strconv.FormatUint(port, 10))
}

func isPushAddress(address string) bool {
	host, port, ok := splitAddress(address)
	return ok && port != 0 && (host == "localhost" || host == "127.0.0.1")
}
