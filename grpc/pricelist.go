package grpc

import (
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
)

// priceList prices by the hour what the config does not. The price expander stops all scale-ups
// unless every group and every pod has a price.
type priceList struct {
	// scale brings list prices into line with those in the config, whatever their currency.
	scale float64
}

func newPriceList(groups []provider.Group) priceList {
	var configured, listed float64
	for _, group := range groups {
		if group.PricePerHour > 0 {
			configured += group.PricePerHour
			listed += listPrice(float64(group.CPUs), float64(group.Memory))
		}
	}
	if listed == 0 {
		return priceList{scale: 1}
	}
	return priceList{scale: configured / listed}
}

func (l priceList) node(group config.NodeGroup) float64 {
	if group.PricePerHour > 0 {
		return group.PricePerHour
	}
	return l.scale * listPrice(float64(group.CPUs), float64(group.Memory))
}

func (l priceList) pod(pod *corev1.Pod) float64 {
	var price float64
	for _, container := range pod.Spec.Containers {
		requests := container.Resources.Requests
		price += listPrice(requests.Cpu().AsApproximateFloat64(), requests.Memory().AsApproximateFloat64())
	}
	return l.scale * price
}

// listPrice is roughly what public clouds ask, in dollars.
func listPrice(cpus, memoryBytes float64) float64 {
	const perCPU, perGiB = 0.03, 0.004
	return perCPU*cpus + perGiB*memoryBytes/float64(config.GiB)
}
