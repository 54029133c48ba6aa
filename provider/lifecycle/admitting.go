package lifecycle

import (
	"cmp"
	"fmt"
)

// admitting has a Node that takes no pods yet. It ends once that is Ready, labelled, confirmed and admitted.
func admitting(m *Machine, o Observed) Action {
	switch {
	case !o.Cluster.Attached:
		return wait("waiting for the API server")
	case !o.Node.Exists:
		return enter(Joining)
	case o.Node.ForeignID != "":
		return end(Failed, Failure{JoinFailed, fmt.Sprintf(
			"the Node registered with the provider ID %q, which cannot be changed; make the image leave it empty", o.Node.ForeignID)})
	case o.Node.Unmarked:
		return wait("waiting for the Node's labels")
	case o.Node.TakesPods() && !o.Power.Startable():
		return enter(Serving)
	case o.Power != PowerRunning:
		return boot(m, o)
	case !o.Node.Ready:
		return upkeep(m, o).saying("the Node is not Ready: " + o.Node.Complaint)
	default:
		return admission(m, o).saying(cmp.Or(o.VMError, "waiting for its network"))
	}
}
