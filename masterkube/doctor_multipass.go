package masterkube

import (
	"context"
	"errors"
	"runtime"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/multipass"
)

func (c Cluster) checkMultipass(ctx context.Context) Finding {
	const check = "multipass"
	impatient := *c.Config
	settings := &impatient.Multipass
	settings.Timeouts.Command = min(settings.Timeouts.Command, settings.Timeouts.Answer())
	client := kubeadm.NewClient(&impatient)

	// Unlike version, this fails when the daemon is down or does not trust us.
	driver, err := client.Driver(ctx)
	var version multipass.Version
	if err == nil {
		version, err = client.Version(ctx)
	}
	switch {
	case errors.Is(err, multipass.ErrNotInstalled):
		return fatal(check, settings.Command+" is not installed, or cannot be run",
			"Install it from https://canonical.com/multipass, or set multipass.command.")
	case errors.Is(err, multipass.ErrDaemonDown):
		return fatal(check, "the daemon is not running", "Start it: "+restartCommand(runtime.GOOS))
	case errors.Is(err, multipass.ErrTimeout):
		return fatal(check, "the daemon has not answered in "+settings.Timeouts.Command.String(),
			"A `multipass stop` or `clone` holds it for minutes, and `multipass list` on a frozen VM for good. If it stays stuck: "+restartCommand(runtime.GOOS))
	case errors.Is(err, multipass.ErrNotAuthenticated):
		return fatal(check, "the daemon does not trust this user",
			"Run this without sudo, as the user who first used Multipass. Or have that user run `multipass set local.passphrase`, and then run `multipass authenticate`.")
	case err != nil:
		return fatal(check, err.Error(), "See whether `multipass version` works. If not: "+restartCommand(runtime.GOOS))
	case !version.Supported():
		return fatal(check, "release "+version.Daemon+" is too old",
			"Upgrade to 1.15 or newer, which can clone VMs. The oldest that works is 1.14.")
	case kubeadm.Unfit(driver) != "":
		return fatal(check, kubeadm.Unfit(driver),
			"With `multipass set local.driver`, change to qemu on macOS, to hyperv on Windows Pro, or from Multipass 1.17 to hcs on any Windows. "+
				"That hides your VirtualBox VMs until you change back.")
	}
	return fine(check, version.Daemon+" with "+driver)
}

// CheckDriver refuses a driver whose VMs cannot be nodes. A Multipass that does not answer may come back, and passes.
func CheckDriver(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, cfg.Multipass.Timeouts.Glance())
	defer cancel()
	if driver, _ := kubeadm.NewClient(cfg).Driver(ctx); kubeadm.Unfit(driver) != "" {
		return errors.New(kubeadm.Unfit(driver) + "; `multipass-autoscaler doctor` names the drivers that work")
	}
	return nil
}

func restartCommand(system string) string {
	switch system {
	case "darwin":
		return "sudo launchctl kickstart -k system/com.canonical.multipassd"
	case "windows":
		return "Restart-Service Multipass, in an administrator's PowerShell"
	default:
		return "sudo snap restart multipass"
	}
}
