package config

import (
	"path"
	"strings"
)

// resolveMounts checks a group's mounts, and makes their host paths absolute.
func (p *problems) resolveMounts(key string, mounts map[string]string, dir string) map[string]string {
	if len(mounts) == 0 {
		return nil
	}
	resolved, targets := map[string]string{}, map[string]bool{}
	for _, host := range sortedKeys(mounts) {
		key := child(key, host)
		source, target := p.hostPath(key, host, dir), path.Clean(mounts[host])
		switch _, repeated := resolved[source]; {
		case host == "":
			p.addf(key, `names no host directory; write HOST: GUEST, and put "~" in quotes`)
		case repeated:
			p.addf(key, "%s is mounted twice; keep one of the two", quote(source))
		case !path.IsAbs(target) || target == "/" || strings.ContainsRune(target, 0):
			p.addf(key, "%s is not a directory in the guest; write an absolute path other than /, such as /src", quote(mounts[host]))
		case targets[target]:
			p.addf(key, "%s is the target of another mount; choose another directory", quote(target))
		}
		resolved[source], targets[target] = mounts[host], true
	}
	return resolved
}
