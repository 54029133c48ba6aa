package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/provider/lifecycle"
)

// VersionKey is among a node's differences if its kubelet is older than the API server.
const VersionKey = "kubernetesVersion"

// RolloutOptions is what a user allows a rollout to do. It is stored with each node that is due.
type RolloutOptions struct {
	// LoseData never covers the data of a claim.
	LoseData bool `json:"loseData,omitempty"`
	// DrainFirst is for a host with no room for one more node.
	DrainFirst bool `json:"drainFirst,omitempty"`
}

// Rollout is what StartRollout has set in motion.
type Rollout struct {
	// Replacing holds provider IDs.
	Replacing []string
	// Spared says, by name, why a node stays although it is outdated.
	Spared map[string]string
}

// differences returns the keys of the config that a node no longer matches.
func (f *fleet) differences(in *instance) []string {
	if !in.established() {
		return nil
	}
	m, group := f.machines.get(in.Machine), f.groups[in.Group]
	keys := group.Differences(m)
	if f.misplaced(m) && !group.Retired {
		keys = append(keys, "hosts")
	}
	if node := f.nodes[m.Name]; node != nil && !m.SelfJoining && !group.Retired {
		if kubelet, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion); err == nil && kubelet.LessThan(f.version) {
			keys = append(keys, VersionKey)
		}
	}
	return keys
}

// StartRollout has the outdated nodes of a group, or of all if the name is empty, replaced one after another.
func (p *Provider) StartRollout(ctx context.Context, group string, options RolloutOptions) (Rollout, error) {
	if _, err := p.Group(group); err != nil && group != "" {
		return Rollout{}, err
	}
	e, rollout := p.gatherEvidence(ctx, ""), Rollout{Spared: map[string]string{}}
	if e.err != nil {
		return Rollout{}, fmt.Errorf("cannot tell whether the nodes hold local data: %w", e.err)
	}
	err := p.update(func() error {
		rooms := p.roomsAfterRequests()
		for _, in := range p.instances.all() {
			if group == "" || in.Group == group {
				if err := p.enlist(in, options, e, rooms, &rollout); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return rollout, err
}

// enlist lets the latest request decide about each node, whatever an earlier one has allowed.
func (f *fleet) enlist(in *instance, options RolloutOptions, e evidence, all rooms, rollout *Rollout) error {
	if in.Replaces != "" && in.phase() == Failed {
		f.dismiss(in, lifecycle.GoalRemove, "failed instance cleared by a new rollout")
	}
	if len(f.differences(in)) == 0 {
		return nil
	}
	if why := f.whySpare(in, options, e); why != "" {
		rollout.Spared[in.Machine] = why
		f.spare(in, e)
		return nil
	}
	if err := f.roomToReplace(all, in, options); err != nil && !f.replacing() {
		return Mark(err, ErrNoRoom)
	}
	f.instances.edit(in.ID).Replace = &options
	rollout.Replacing = append(rollout.Replacing, in.ID)
	return nil
}

// whySpare is empty if a rollout may remove the node.
func (f *fleet) whySpare(in *instance, options RolloutOptions, e evidence) string {
	losses := e.losses(in)
	switch claims := slices.DeleteFunc(slices.Clone(losses), func(holder string) bool { return !strings.HasPrefix(holder, ClaimPrefix) }); {
	case len(claims) > 0:
		return "it holds " + strings.Join(claims, ", ")
	case f.claims.on(in.Machine) != "":
		return "it holds " + f.claims.on(in.Machine)
	case f.hidden(in):
		return "it is stopped or held; run `node start` or `node delete` for it"
	case len(losses) > 0 && !options.LoseData:
		return fmt.Sprintf("it holds the local data of %.300s; --lose-data replaces it all the same", strings.Join(losses, ", "))
	default:
		return ""
	}
}

// roomsAfterRequests lets the requests that have no share yet come first.
func (f *fleet) roomsAfterRequests() rooms {
	all := f.rooms(f.demand())
	for _, in := range f.instances.all() {
		if in.launching() && in.Machine == "" {
			_, _ = all.of(f.hostsOf(in.Group)).Place(requestOf(f.groups[in.Group])) // One that fails takes nothing.
		}
	}
	return all
}

// roomToReplace says why no budget can hold a node's successor, if none can.
func (f *fleet) roomToReplace(all rooms, old *instance, options RolloutOptions) error {
	var gone *lifecycle.Machine
	advice := "make room, or add --drain-first"
	if options.DrainFirst {
		gone, advice = f.machines.get(old.Machine), "make room"
	}
	if err := f.shortage(all, f.groups[old.Group], gone); err != nil {
		return fmt.Errorf("there is no room for a node in place of %s: %w; %s", old.Machine, err, advice)
	}
	return nil
}

// replacing reports whether any group's rollout has room that it will give back.
func (l *ledger) replacing() bool { return slices.ContainsFunc(l.instances.all(), l.succeeds) }

// awaitsDrain reports whether a request is for the room of a node that is being drained, however long that takes.
func (l *ledger) awaitsDrain(in *instance) bool {
	return l.instances.get(in.Replaces).phase() == Draining
}

// successor returns the node that a group's rollout has asked for last, until the one that it replaces has gone.
func (l *ledger) successor(group string) *instance {
	for _, in := range l.instances.all() {
		if in.Group == group && l.succeeds(in) {
			return in
		}
	}
	return nil
}

func (l *ledger) succeeds(in *instance) bool {
	old := l.instances.get(in.Replaces)
	return in.Replaces != "" && (in.launching() || in.established() && old != nil && old.Replace != nil)
}

// rollOn takes each rollout as far as it can go now. It asks the cluster what a node holds just before it acts on that.
func (p *Provider) rollOn(ctx context.Context) {
	for _, group := range p.Groups() {
		var due bool
		p.read(func() { due = p.nextToReplace(group.Name) != nil })
		if !due {
			continue
		}
		e := p.gatherEvidence(ctx, "")
		_ = p.update(func() error { // What is not stored is done again.
			if old := p.nextToReplace(group.Name); old != nil && e.err == nil {
				p.replace(old, e)
			}
			return nil
		})
	}
}

// nextToReplace returns nil while the rollout waits for a new node, or for the drain of an old one.
func (f *fleet) nextToReplace(group string) *instance {
	if f.goal != lifecycle.GoalRun || f.cluster == nil {
		return nil
	}
	if successor := f.successor(group); successor != nil {
		if old := f.instances.get(successor.Replaces); successor.established() && old.established() {
			return old
		}
		return nil
	}
	var next *instance
	for _, in := range f.instances.all() {
		switch {
		case in.Group != group, in.Replace == nil:
		case in.phase() == Draining:
			return nil
		case next == nil:
			next = in
		}
	}
	return next
}

// replace asks for a node's successor or, once that serves, removes the node.
func (f *fleet) replace(old *instance, e evidence) {
	switch why := f.whySpare(old, *old.Replace, e); {
	case len(f.differences(old)) == 0:
		f.spare(old, e)
	case why != "":
		f.warn(f.machines.get(old.Machine), "NotReplaced", "the rollout leaves it: "+why)
		f.spare(old, e)
	case f.successor(old.Group) != nil:
		f.dismiss(old, lifecycle.GoalRemove, "replaced by a rollout")
	default:
		f.requestSuccessor(old)
	}
}

func (f *fleet) requestSuccessor(old *instance) {
	if err := f.roomToReplace(f.roomsAfterRequests(), old, *old.Replace); err != nil {
		if !f.replacing() {
			f.warn(f.machines.get(old.Machine), "NotReplaced", "the rollout ends: "+err.Error())
			f.endRollout(old.Group)
		}
		return
	}
	successor := f.instances.edit(f.addInstances(old.Group, 1, true, "requested to replace "+old.Machine)[0])
	successor.Replaces = old.ID
	if successor.phase() == Failed { // A rehearsed fault strikes at once.
		f.endRollout(old.Group)
	} else if old.Replace.DrainFirst {
		f.dismiss(old, lifecycle.GoalRemove, "replaced by a rollout")
	}
}

// spare takes a node out of a rollout. Any successor goes, unless it has data by now.
func (f *fleet) spare(old *instance, e evidence) {
	if successor := f.successor(old.Group); successor != nil && successor.Replaces == old.ID {
		f.instances.edit(successor.ID).Replaces = ""
		if e.guard(Consent{}, successor) == nil {
			f.dismiss(successor, lifecycle.GoalRemove, "the node that it was to replace stays")
		}
	}
	f.instances.edit(old.ID).Replace = nil
}

// endRollout leaves a group's old nodes as they are, because its new ones do not work.
func (l *ledger) endRollout(group string) {
	for _, in := range l.instances.all() {
		if in.Group == group && in.Replace != nil && in.established() {
			l.instances.edit(in.ID).Replace = nil
		}
	}
}
