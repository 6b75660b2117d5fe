package run

import (
	"fmt"
	"testing"

	"etcdwiz/internal/plan"
)

func TestSplitStages(t *testing.T) {
	for _, c := range []struct {
		name  string
		steps []plan.Step
		want  string
	}{
		{"no steps", nil, "[]"},
		{"a lane for each node", []plan.Step{{Node: "a"}, {Node: "b"}, {Node: "a"}, {}}, "[[[0 2] [1] [3]]]"},
		{"new lanes in each stage", []plan.Step{{Node: "a", Stage: 1}, {Node: "a", Stage: 3}, {Node: "b", Stage: 3}}, "[[[0]] [[1] [2]]]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := fmt.Sprint(stepIndexes(splitStages(c.steps))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func stepIndexes(stages []stage) [][][]int {
	indexes := make([][][]int, len(stages))
	for i, lanes := range stages {
		indexes[i] = make([][]int, len(lanes))
		for j, steps := range lanes {
			for _, s := range steps {
				indexes[i][j] = append(indexes[i][j], s.index)
			}
		}
	}
	return indexes
}
