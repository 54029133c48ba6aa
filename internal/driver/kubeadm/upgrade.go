package kubeadm

import (
	"context"
	"encoding/json"
	"strings"
)

// SaveEtcd returns a snapshot of the control plane's etcd.
func (b *Bootstrap) SaveEtcd(ctx context.Context, vm string) ([]byte, error) {
	save := script("save-etcd")
	save.Env = map[string]string{"NODE": vm}
	return b.guests.Run(ctx, vm, save)
}

// UpgradeControlPlane takes it to the Version of the options.
func (b *Bootstrap) UpgradeControlPlane(ctx context.Context, vm string) error {
	return b.upgrade(ctx, vm, b.Config.Kubeadm.InitArgs)
}

// UpgradeWorker does so in place. Its pods keep running.
func (b *Bootstrap) UpgradeWorker(ctx context.Context, vm string) error {
	return b.upgrade(ctx, vm, b.Config.Kubeadm.JoinArgs)
}

func (b *Bootstrap) upgrade(ctx context.Context, vm string, madeWith []string) error {
	timeouts, patches := b.Config.Multipass.Timeouts, object{"patches": object{"directory": "@PATCHES@"}}
	configuration, err := json.Marshal(object{
		"apiVersion": kubeadmAPI, "kind": "UpgradeConfiguration", "apply": patches, "node": patches,
		"timeouts": object{"upgradeManifests": timeouts.Launch.String(), "kubernetesAPICall": (2 * timeouts.Answer()).String()},
	})
	if err != nil {
		return err
	}
	upgrade := script("upgrade", "apt.sh", "packages.sh")
	upgrade.Env, upgrade.Files["upgrade.json"] = b.install.Env, string(configuration)
	upgrade.Args = ignoredChecks(madeWith)
	addControlPlanePatches(upgrade, b.Config.Kubeadm)
	return b.do(ctx, vm, upgrade)
}

// ignoredChecks picks out the one flag of init and join that holds for an upgrade too.
func ignoredChecks(args []string) (kept []string) {
	const flag = "--ignore-preflight-errors"
	for i, arg := range args {
		if strings.HasPrefix(arg, flag) || i > 0 && args[i-1] == flag {
			kept = append(kept, arg)
		}
	}
	return kept
}
