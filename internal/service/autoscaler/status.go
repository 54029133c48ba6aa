package autoscaler

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/config"
)

// StatusConfigMap says where the autoscaler writes its status.
func StatusConfigMap(cfg *config.Config) (namespace, name string) {
	flags := cfg.Autoscaler.Flags
	return cmp.Or(flags.Last("namespace"), metav1.NamespaceSystem), cmp.Or(flags.Last("status-config-map-name"), "cluster-autoscaler-status")
}

// LongestPause is how long an autoscaler that works may go without a call.
func LongestPause(cfg *config.Config) time.Duration {
	interval, _ := time.ParseDuration(cfg.Autoscaler.Flags.Last("scan-interval"))
	return max(time.Minute, 3*interval)
}

type health struct {
	Status     string
	NodeCounts struct {
		Registered struct {
			Total   int
			Unready struct{ Total int }
		}
	}
}

func (h health) unready() string {
	return fmt.Sprintf("%d of %d nodes are not Ready", h.NodeCounts.Registered.Unready.Total, h.NodeCounts.Registered.Total)
}

// Stalls returns what the autoscaler's status ConfigMap says that it is not scaling. Releases before 1.30
// write prose there, which yields nothing.
func Stalls(configMap map[string]string) (stalls []string) {
	var status struct {
		AutoscalerStatus string
		Message          string
		ClusterWide      struct{ Health health }
		NodeGroups       []struct {
			Name    string
			Health  health
			ScaleUp struct {
				Status      string
				BackoffInfo struct{ ErrorCode, ErrorMessage string }
			}
		}
	}
	if yaml.Unmarshal([]byte(configMap["status"]), &status) != nil {
		return nil
	}
	if status.AutoscalerStatus == "Initializing" && status.Message != "" {
		stalls = append(stalls, "the autoscaler is not scaling: "+status.Message)
	}
	if cluster := status.ClusterWide.Health; cluster.Status == "Unhealthy" {
		stalls = append(stalls, "the autoscaler has stopped scaling, as "+cluster.unready()+"; repair or delete them")
	}
	for _, group := range status.NodeGroups {
		if cause := group.ScaleUp.BackoffInfo; group.ScaleUp.Status == "Backoff" {
			stalls = append(stalls, fmt.Sprintf("the autoscaler has group %s in back-off, and adds no node to it for now: %s",
				group.Name, cmp.Or(cause.ErrorMessage, cause.ErrorCode, "a scale-up has failed")))
		} else if group.Health.Status == "Unhealthy" {
			stalls = append(stalls, fmt.Sprintf("the autoscaler adds no node to group %s, as %s", group.Name, group.Health.unready()))
		}
	}
	return stalls
}
