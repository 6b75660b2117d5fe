package state

import "os"

const jobName = "job.json"

// Job returns the note of the job that this laptop began and did not end. Losing it costs only the
// offer to resume, so an unreadable note is none.
func (f *Folder) Job() []byte {
	data, _ := os.ReadFile(f.Path(jobName))
	return data
}

// SaveJob keeps that note.
func (f *Folder) SaveJob(data []byte) error { return WriteFile(f.Path(jobName), data, 0o600) }

// DropJob forgets it, if there is one.
func (f *Folder) DropJob() error { return removeIfPresent(f.Path(jobName)) }
