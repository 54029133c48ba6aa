package sandbox

import (
	"fmt"
	"regexp"
)

// keysInEffect matches the keys of the config that change what a throwaway sandbox does. The others describe
// guests or a real control plane.
var keysInEffect = regexp.MustCompile(`^(cluster|budget|hosts|manifests|endpoints|autoscaler|nodeGroups|mirrors|proxy|multipass\.(parallelism|timeouts)|kubeadm\.(kubeletArgs|patches))\b`)

var guestKeys = regexp.MustCompile(`^nodeGroups(\.[^.]+|\[\d+\])\.(image|join|mounts|cloudInit)\b`)

// CheckKey refuses one that a user would change for nothing.
func CheckKey(key string) error {
	if !keysInEffect.MatchString(key) || guestKeys.MatchString(key) {
		return fmt.Errorf("%.100q is no setting that has an effect in the sandbox; give a flag of the autoscaler, or a key such as nodeGroups.NAME.max or autoscaler.defaults", key)
	}
	return nil
}
