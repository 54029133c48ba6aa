//go:build linux

package rig

import (
	"bytes"
	_ "embed"
	"fmt"
	"os/exec"
	"strings"

	"multipass-autoscaler/test/rig/internal/guest"
)

//go:embed firewall.nft
var firewallRules string

func raiseFirewall() error {
	return nft(strings.ReplaceAll(firewallRules, "$MIRROR", guest.MirrorAddress))
}

// OpenPort lets guests connect to a TCP port of the host. Otherwise they reach only its mirrors and DNS.
func (r *Rig) OpenPort(port int) error {
	return nft(fmt.Sprintf("add element inet rig open { %d }", port))
}

// ClosePort undoes OpenPort. Connections that exist go on.
func (r *Rig) ClosePort(port int) error {
	return nft(fmt.Sprintf("delete element inet rig open { %d }", port))
}

func nft(commands string) error {
	cmd := exec.Command("nft", "--file", "-")
	cmd.Stdin = strings.NewReader(commands + "\n")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("setting the rig's firewall: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
