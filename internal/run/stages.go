package run

import (
	"slices"

	"etcdwiz/internal/plan"
)

// numberedStep is a step and its index in the plan, by which events and safe points name it.
type numberedStep struct {
	plan.Step
	index int
}

// lane holds one node's steps in a stage. They run in order.
type lane []numberedStep

// stage holds the lanes that run at the same time.
type stage []lane

// splitStages groups a plan's steps by stage, and within a stage by node.
func splitStages(steps []plan.Step) []stage {
	var stages []stage
	for i, step := range steps {
		if i == 0 || step.Stage != steps[i-1].Stage {
			stages = append(stages, nil)
		}
		last := len(stages) - 1
		stages[last] = stages[last].with(numberedStep{step, i})
	}
	return stages
}

// with adds a step to its node's lane.
func (s stage) with(step numberedStep) stage {
	i := slices.IndexFunc(s, func(l lane) bool { return l[0].Node == step.Node })
	if i < 0 {
		return append(s, lane{step})
	}
	s[i] = append(s[i], step)
	return s
}
