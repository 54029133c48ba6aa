package provider

import (
	"fmt"
	"slices"
	"strings"
)

// claims holds the volumes that live on a Node's disk and belong to a claim.
type claims struct {
	byVolume map[string]*Claim
	// byNode is nil until it is next needed.
	byNode map[string][]string
}

func (c *claims) see(volume string, claim *Claim) {
	c.byNode = nil
	if claim == nil {
		delete(c.byVolume, volume)
	} else {
		c.byVolume[volume] = claim
	}
}

// on names the claims that need a Node, or is empty.
func (c *claims) on(node string) string {
	if c.byNode == nil {
		c.byNode = map[string][]string{}
		for _, claim := range c.byVolume {
			for _, node := range claim.Nodes {
				c.byNode[node] = append(c.byNode[node], claim.Holder)
			}
		}
	}
	return strings.Join(slices.Sorted(slices.Values(c.byNode[node])), ", ")
}

// guard refuses to remove a node that has a claim, whatever the consent.
func (c *claims) guard(victims ...*instance) error {
	for _, in := range victims {
		if names := c.on(in.Machine); names != "" && in.established() {
			return fmt.Errorf("%w: %s holds %s; delete the claim first, or name the node to 'multipass-autoscaler node delete'", ErrInvalid, in.Machine, names)
		}
	}
	return nil
}
