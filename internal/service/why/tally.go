package why

import "math"

// tally counts some pods in each domain of a topology, such as each zone, and follows them as they move.
type tally struct {
	topologyKey string
	// counts says which nodes' pods count. Nil is all.
	counts func(*node) bool
	// pods is by domain, and may lack an empty one.
	pods  map[string]int
	total int
	// least is the count of the emptiest domain, if leastKnown.
	least      int
	leastKnown bool
}

// tallyOf returns the tally with a key, which it makes at the first call.
func (c *cluster) tallyOf(key, topologyKey string) (t *tally, isNew bool) {
	key += "\x00" + topologyKey
	if isNew = c.tallies[key] == nil; isNew {
		c.tallies[key] = &tally{topologyKey: topologyKey, pods: map[string]int{}}
	}
	return c.tallies[key], isNew
}

func (t *tally) follow(pods ...*pod) {
	for _, p := range pods {
		p.countedIn = append(p.countedIn, t)
		if p.node != nil {
			t.add(p.node, 1)
		}
	}
}

func (t *tally) domain(n *node) (string, bool) {
	domain, has := n.Labels[t.topologyKey]
	return domain, has && (t.counts == nil || t.counts(n))
}

func (t *tally) add(n *node, change int) {
	if domain, counts := t.domain(n); counts {
		t.pods[domain] += change
		t.total += change
		t.leastKnown = false
	}
}

// in returns the count in a node's domain, which is 0 if it has none.
func (t *tally) in(n *node) int {
	if domain, has := n.Labels[t.topologyKey]; has {
		return t.pods[domain]
	}
	return 0
}

// emptiest is the least count among some number of domains.
func (t *tally) emptiest(domains int) int {
	if len(t.pods) < domains {
		return 0
	}
	if !t.leastKnown {
		t.least, t.leastKnown = math.MaxInt, true
		for _, pods := range t.pods {
			if t.least = min(t.least, pods); t.least == 0 {
				break
			}
		}
	}
	return t.least
}
