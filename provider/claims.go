package provider

import (
	"slices"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// claims holds the volumes that live on a Node's disk and belong to a claim.
type claims struct {
	byVolume map[string]*Claim
	// byNode is nil until it is next needed.
	byNode map[string][]Data
}

func (c *claims) see(volume string, claim *Claim) {
	c.byNode = nil
	if claim == nil {
		delete(c.byVolume, volume)
	} else {
		c.byVolume[volume] = claim
	}
}

// on names the claims whose data would end with a machine, or is empty.
func (c *claims) on(m *lifecycle.Machine) string {
	if c.byNode == nil {
		c.byNode = map[string][]Data{}
		for _, claim := range c.byVolume {
			for _, node := range claim.Nodes {
				c.byNode[node] = append(c.byNode[node], claim.Data)
			}
		}
	}
	var names []string
	for _, data := range c.byNode[m.Name] {
		if !isOnHost(data.HostPath, m) {
			names = append(names, data.Holder)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
