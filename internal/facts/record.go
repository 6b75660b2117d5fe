package facts

import "time"

// Journal is the little that cannot be observed. The laptop keeps it in the state folder,
// and every host keeps a copy in its Record.
type Journal struct {
	// Serial rises with every change, so that the newest copy can be told.
	Serial int `json:"serial,omitempty"`
	// ClusterID is set once the cluster has formed. From then on, a host without data is a wiped one.
	ClusterID uint64 `json:"cluster_id,omitempty,string"`
	// Unfinished names the job that was begun and not completed, if any.
	Unfinished Job `json:"unfinished,omitempty"`
	// CA is the fingerprint of the CA that signs for the cluster.
	CA string `json:"ca,omitempty"`
}

// Formed reports whether the cluster has ever had a quorum.
func (j Journal) Formed() bool { return j.ClusterID != 0 }

// Job is work that spans several steps and must be completed before other work starts.
type Job string

// The jobs.
const (
	Bootstrap Job = "bootstrap"
	Destroy   Job = "destroy"
)

// Command is the one that finishes the job.
func (j Job) Command() string {
	if j == Bootstrap {
		return "etcdwiz apply"
	}
	return "etcdwiz " + string(j)
}

// Reminder says that the job is unfinished.
func (j Job) Reminder() string {
	return "A " + string(j) + " is unfinished. Run " + j.Command() + " to finish it."
}

// RecordFormat is the version of Record's encoding.
const RecordFormat = 1

// Record is what etcdwiz leaves on a host to say whose it is and who changed it last.
type Record struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Member  string `json:"member"`
	Journal
	By string    `json:"by"`
	At time.Time `json:"at"`
}
