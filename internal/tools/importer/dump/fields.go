package dump

import (
	"bytes"
	"maps"
	"strings"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// fields says which keys of a mapping, or of the mappings in a list, are worth parsing. Nil stands for all.
// It only saves time: what is written out is chosen by package snapshot.
type fields map[string]fields

// lookup lets a name that ends in a slash stand for every key with that prefix.
func (f fields) lookup(key []byte) (below fields, wanted bool) {
	if f == nil {
		return nil, true
	}
	if below, wanted = f[string(key)]; !wanted {
		below, wanted = f[string(key[:bytes.IndexByte(key, '/')+1])]
	}
	return below, wanted
}

// keep takes the keys that are kept whole as words.
func keep(whole string, parts fields) fields {
	kept := fields{}
	for key := range strings.FieldsSeq(whole) {
		kept[key] = nil
	}
	maps.Copy(kept, parts)
	return kept
}

// objectFields serves all kinds at once, as an object's kind can come last.
var objectFields = func() fields {
	metadata := keep("name namespace labels deletionTimestamp continue", fields{
		"annotations":     keep(snapshot.AutoscalerPrefix+" cluster.x-k8s.io/ kubernetes.io/config.mirror", nil),
		"ownerReferences": keep("apiVersion kind name controller", nil),
	})
	container := keep("name image command args resources restartPolicy ports", nil)
	podSpec := keep(`affinity hostNetwork nodeName nodeSelector overhead preemptionPolicy priority priorityClassName
		resourceClaims resources schedulerName schedulingGates tolerations topologySpreadConstraints`, fields{
		"containers":     container,
		"initContainers": container,
		"volumes":        keep("name emptyDir", fields{"hostPath": {}, "persistentVolumeClaim": {}, "ephemeral": {}}),
	})
	spec := keep(`taints unschedulable replicas selector podManagementPolicy parallelism completions backoffLimit suspend
		minAvailable maxUnavailable unhealthyPodEvictionPolicy
		scaleTargetRef minReplicas maxReplicas metrics behavior targetCPUUtilizationPercentage`, podSpec)
	spec["template"], spec["volumeClaimTemplates"] = fields{"metadata": metadata, "spec": podSpec}, fields{}
	object := keep("apiVersion kind value globalDefault preemptionPolicy", fields{
		"metadata": metadata,
		"spec":     spec,
		"data":     keep(snapshot.StatusKey+" "+snapshot.PrioritiesKey, nil),
		"status": keep("phase capacity allocatable active readyReplicas currentReplicas desiredReplicas currentMetrics currentCPUUtilizationPercentage",
			fields{"conditions": keep("type status", nil)}),
	})
	object["items"] = object
	return object
}()

var podFields = keep("apiVersion kind", fields{"metadata": objectFields["metadata"], "spec": objectFields["spec"], "status": keep("phase", nil)})

// afterKind returns those that are still wanted once a kind has been read. Most objects are pods, which need fewer.
func (f fields) afterKind(kind []byte) fields {
	if isObject := f["status"] != nil; isObject && string(bytes.Trim(kind, `"`)) == snapshot.KindPod {
		return podFields
	}
	return f
}
