package multipass

import (
	"context"
	"encoding/json"
)

// Network is an interface of the host to which a VM can be bridged.
type Network struct {
	Name string `json:"name"`
	// Type is ethernet, wifi, bridge, switch or another word of the driver's.
	Type string `json:"type"`
}

// Networks lists them.
func (c *Client) Networks(ctx context.Context) ([]Network, error) {
	output, err := c.query(ctx, "networks", "--format", "json")
	if err != nil {
		return nil, err
	}
	var listing struct{ List []Network }
	if json.Unmarshal([]byte(output), &listing) != nil {
		return nil, unexpected("networks", output)
	}
	return listing.List, nil
}
