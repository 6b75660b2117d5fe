package facts

import "encoding/json"

// Risk is a finding of one of the checks that look ahead.
type Risk struct {
	Finding
	// Node is empty for a risk to the cluster as a whole.
	Node string
}

// MarshalJSON gives a warning of `status --json`. The evidence and the fix are for doctor.
func (r Risk) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Check   string `json:"check"`
		Node    string `json:"node"`
		Summary string `json:"summary"`
	}{string(r.Check), r.Node, r.Summary})
}
