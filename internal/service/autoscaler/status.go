package autoscaler

import (
	"cmp"
	"fmt"
	"time"

	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/config"
)

// Configured returns the settings that a config gives the autoscaler.
func Configured(cfg *config.Config) Settings { return ReadSettings(Args(cfg, "", nil), NewestKnown) }

// LongestPause is how long an autoscaler that works may go without a call.
func (s Settings) LongestPause() time.Duration { return max(time.Minute, 3*s.ScanInterval) }

// Status is what the autoscaler writes in its ConfigMap.
type Status struct {
	AutoscalerStatus string
	Message          string
	ClusterWide      struct{ Health Health }
	NodeGroups       []GroupStatus
}

// GroupStatus is one group's part of the Status.
type GroupStatus struct {
	Name    string
	Health  Health
	ScaleUp struct {
		Status             string
		LastTransitionTime time.Time
		BackoffInfo        struct{ ErrorCode, ErrorMessage string }
	}
}

// Health is that of the cluster or of a group.
type Health struct {
	Status           string
	MinSize, MaxSize int
	NodeCounts       struct {
		Registered struct {
			Total   int
			Unready struct{ Total int }
		}
	}
}

// ParseStatus returns nothing for the prose of releases before 1.30.
func ParseStatus(configMap map[string]string) (status Status) {
	if yaml.Unmarshal([]byte(configMap["status"]), &status) != nil {
		return Status{}
	}
	return status
}

// Complaint is empty if all is well.
func (h Health) Complaint() string {
	// An empty group counts as unhealthy for a moment when it gets a node that the autoscaler did not ask for.
	if h.Status != "Unhealthy" || h.NodeCounts.Registered.Total == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d nodes are not Ready", h.NodeCounts.Registered.Unready.Total, h.NodeCounts.Registered.Total)
}

// Backoff says after what the group is in back-off, if it is.
func (g GroupStatus) Backoff() string {
	if g.ScaleUp.Status != "Backoff" {
		return ""
	}
	return cmp.Or(g.ScaleUp.BackoffInfo.ErrorMessage, g.ScaleUp.BackoffInfo.ErrorCode, "a scale-up has failed")
}

// Halt says why the autoscaler scales no group at all, if it does not.
func (s Status) Halt() (cause, remedy string) {
	if s.AutoscalerStatus == "Initializing" && s.Message != "" {
		return "the autoscaler is not scaling: " + s.Message, "add a node with `scale`, or remove --scale-up-from-zero=false"
	}
	if complaint := s.ClusterWide.Health.Complaint(); complaint != "" {
		return "the autoscaler has stopped scaling, as " + complaint, "repair or delete the nodes that are not Ready"
	}
	return "", ""
}

// Stalls returns all that the autoscaler says that it is not scaling.
func (s Status) Stalls() (stalls []string) {
	if halt, remedy := s.Halt(); halt != "" {
		stalls = append(stalls, halt+"; "+remedy)
	}
	for _, group := range s.NodeGroups {
		if cause := group.Backoff(); cause != "" {
			stalls = append(stalls, fmt.Sprintf("the autoscaler has group %s in back-off, and adds no node to it for now: %s", group.Name, cause))
		} else if complaint := group.Health.Complaint(); complaint != "" {
			stalls = append(stalls, fmt.Sprintf("the autoscaler adds no node to group %s, as %s", group.Name, complaint))
		}
	}
	return stalls
}
