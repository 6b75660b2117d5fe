package plain

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// Adopted says that a cluster has been written to its file.
func Adopted(file string, c *spec.Cluster) string {
	return fmt.Sprintf("%s now describes the cluster %s: %s. Nothing was changed on the hosts.", file, c.Name, facts.Join(c.NodeNames()))
}

// Verified says that a snapshot was restored on trial.
func Verified(tally facts.Tally) string {
	return fmt.Sprintf("The snapshot restores: revision %d, %s.", tally.Revision, facts.Count(int(tally.Keys), "key"))
}
