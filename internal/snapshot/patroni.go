package snapshot

import (
	"maps"
	"slices"

	"etcdwiz/internal/facts"
)

// patroniKeys holds, after some of a database's history, the keys that have one of Patroni's names.
// Each says whether its value proves that it is Patroni's.
type patroniKeys map[string]bool

func (p patroniKeys) replay(r record) {
	name := string(r.Key)
	_, hasPatronisName := facts.PatroniFolder(name)
	switch {
	case !hasPatronisName:
	case r.isDeletion:
		delete(p, name)
	default:
		p[name] = facts.KeyValue{Name: name, Value: string(r.Value)}.ProvesPatroni()
	}
}

// folders are those of the Patroni clusters, in order.
func (p patroniKeys) folders() []string {
	var folders []string
	for name, isProof := range p {
		folder, _ := facts.PatroniFolder(name)
		if isProof {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// in names the keys of these folders, in order.
func (p patroniKeys) in(folders []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(name string) bool {
		folder, _ := facts.PatroniFolder(name)
		return !slices.Contains(folders, folder)
	})
}
