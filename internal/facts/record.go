package facts

import "time"

// Journal is the little that cannot be observed. The laptop keeps it in the state folder,
// and every host keeps a copy in its Record.
type Journal struct {
	// ClusterID is set once the cluster has formed. From then on, a host without data is a wiped one.
	ClusterID uint64 `json:"cluster_id,omitempty,string"`
	// Unfinished names the job that was begun and not completed, if any.
	Unfinished Job `json:"unfinished,omitempty"`
}

// Job is work that spans several steps and must be completed before other work starts.
type Job string

// The jobs.
const (
	Bootstrap Job = "bootstrap"
	Destroy   Job = "destroy"
)

// RecordFormat is the version of Record's encoding.
const RecordFormat = 1

// Record is what etcdwiz leaves on a host to say whose it is and who changed it last.
type Record struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Member  string `json:"member"`
	Journal
	// CA is the fingerprint of the CA that signs for the cluster.
	CA string    `json:"ca,omitempty"`
	By string    `json:"by"`
	At time.Time `json:"at"`
}
