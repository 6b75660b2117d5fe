package plan

// guardStops makes sure that no safe point lies between stopping an etcd that may have clients and
// starting the cluster that takes its place. That etcd may be another cluster's, or one that cannot be asked.
func (g *guards) guardStops() {
	for i, step := range g.plan.Steps {
		_, stops := step.Action.(Stop)
		_, hasSuccessor := g.plan.newClusterAfter(i)
		if !stops || !hasSuccessor {
			continue
		}
		h := g.observed.AllHosts().Node(step.Node)
		if h != nil && (h.Etcd.Serving || h.Etcd.Blind) {
			g.plan.Steps[i].Action = Stop{Together: true}
		}
	}
}

// newClusterAfter finds the first step after step i that notes a new cluster.
func (p Plan) newClusterAfter(i int) (index int, found bool) {
	for index := i + 1; index < len(p.Steps); index++ {
		_, found := p.Steps[index].Action.(NoteNewCluster)
		if found {
			return index, true
		}
	}
	return 0, false
}

// successorServesAt finds the step after step i by which the new cluster serves. If the plan leaves
// the start to a later one, it is the step that notes the new cluster.
func (p Plan) successorServesAt(i int) (index int, found bool) {
	noted, found := p.newClusterAfter(i)
	if !found {
		return 0, false
	}
	for index := noted + 1; index < len(p.Steps); index++ {
		if _, awaits := p.Steps[index].Action.(Await); awaits {
			return index, true
		}
	}
	return noted, true
}
