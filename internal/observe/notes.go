package observe

import (
	"encoding/json"
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// These read what etcdwiz has noted on a host.

func (r *reader) readRecord() error {
	p := render.Paths(r.member).Record
	text, ok := r.texts[p]
	if !ok {
		return nil
	}
	var record facts.Record
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return fmt.Errorf("%s on %s is damaged (%w); copy it from another member and correct the member's name", p, r.member.Address, err)
	}
	if record.Format > facts.RecordFormat {
		return fmt.Errorf("%s was last changed by a newer etcdwiz (record format %d); upgrade this one", r.member.Address, record.Format)
	}
	record.Cluster, record.Member, record.By = facts.Printable(record.Cluster), facts.Printable(record.Member), facts.Printable(record.By)
	r.host.Record = &record
	return nil
}

// readNotes passes over what is damaged, since none of these is needed to keep the data safe.
func (r *reader) readNotes() {
	h, paths := r.host, render.Paths(r.member)
	for _, line := range Lines(r.texts[paths.History]) {
		var change facts.Change
		if json.Unmarshal([]byte(line), &change) == nil && change.ID != "" {
			h.History = append(h.History, change)
		}
	}
	if text, isDrained := r.texts[paths.Drained]; isDrained {
		h.Drain = &facts.Drain{By: "someone", At: h.Files[paths.Drained].Modified}
		_ = json.Unmarshal([]byte(text), h.Drain)
	}
	r.finishSchedule()
}
