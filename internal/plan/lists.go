package plan

import (
	"etcdwiz/internal/facts"
)

func names(seats []facts.Seat) []string {
	var list []string
	for _, s := range seats {
		list = append(list, s.Name)
	}
	return list
}
