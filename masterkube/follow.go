package masterkube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
)

// lateNodeInterval is how often we look for a node that was stopped while the control plane moved.
const lateNodeInterval = 2 * time.Second

func (s *setup) updateNodes(ctx context.Context) (remark string, err error) {
	// The provider's last listing can be older than the VMs' start.
	if err := s.update(ctx, func(m provider.MachineStatus) bool { return !m.Parked }); err != nil {
		return "", err
	}
	if left := len(s.record.Behind); left > 0 {
		return fmt.Sprintf("%d more once they run", left), nil
	}
	return "", nil
}

// updateLateNodes returns once no node is behind.
func (s *setup) updateLateNodes(ctx context.Context) error {
	for len(s.record.Behind) > 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(lateNodeInterval):
		}
		if err := s.update(ctx, func(m provider.MachineStatus) bool { return m.Power == provider.PowerRunning }); err != nil {
			return err
		}
	}
	return nil
}

// update gives the control plane's address to the nodes that are behind and reachable. A node that
// fails stays behind, and one that is gone is forgotten.
func (s *setup) update(ctx context.Context, reachable func(provider.MachineStatus) bool) error {
	machines := slices.DeleteFunc(s.server.Provider().Status().Machines, func(m provider.MachineStatus) bool {
		return !slices.Contains(s.record.Behind, m.Name)
	})
	told := make([]bool, len(machines))
	var work sync.WaitGroup
	for i, machine := range machines {
		if reachable(machine) {
			work.Go(func() { told[i] = s.tell(ctx, machine.Name) })
		}
	}
	work.Wait()

	var behind []string
	for i, machine := range machines {
		if !told[i] {
			behind = append(behind, machine.Name)
		}
	}
	if len(behind) == len(s.record.Behind) {
		return nil
	}
	s.record.Behind = behind
	return s.save()
}

func (s *setup) tell(ctx context.Context, vm string) bool {
	ctx, cancel := context.WithTimeout(ctx, s.timeouts().Step())
	defer cancel()
	_, err := s.Run(ctx, vm, kubeadm.Script{
		Name: "follow", Body: followScript, AwaitsSSH: true, Files: map[string]string{restartScriptName: restartScript},
		Env: map[string]string{"ENDPOINT": s.endpoint(), "ADDRESS": s.record.Address.String()},
	})
	if err != nil {
		s.Report.Warn(fmt.Sprintf("%s does not know the control plane's new address yet: %v", vm, err))
	}
	return err == nil
}
