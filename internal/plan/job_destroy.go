package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

func init() {
	register(func(t tools, options *jobs.Destroy) planner { return &destroyJob{tools: t, options: options} })
}

// destroyJob removes etcd from the hosts that bear this cluster's record, and touches no other.
type destroyJob struct {
	tools
	options *jobs.Destroy
}

func (j *destroyJob) phases() []phase {
	return []phase{always(j.destroy)}
}

func (j *destroyJob) destroy() {
	ours := j.seatsToDestroy()
	unreached := j.world.AllHosts().With(facts.HostUnreached).Addresses()
	laptopRemembers := !j.world.Laptop.Journal.Equal(facts.Journal{})
	switch {
	case len(unreached) > 0:
		j.plan.Outcome = fmt.Sprintf("The cluster %s is not wholly destroyed: %s could not be reached. Run destroy again when that is mended, or with those nodes out of the file.", j.world.Cluster.Name, facts.Join(unreached))
		j.plan.note("%s cannot be reached, and will be left as it is.", facts.Join(unreached))
	case len(ours) == 0 && !laptopRemembers:
		j.plan.Outcome = "Nothing to do: no host holds a member of " + j.world.Cluster.Name + "."
		return
	default:
		j.plan.Outcome = "The cluster " + j.world.Cluster.Name + " is destroyed."
	}

	if len(ours) > 0 && j.world.Journal.Unfinished != jobs.DestroyKind {
		j.plan.stepAlone("", "begin", "Note on the hosts that the cluster is being destroyed", Begin{Job: jobs.DestroyKind})
	}
	for _, s := range ours {
		j.plan.uninstall(s, j.options.Purge)
		if kept := s.Host.Schedule.Backups; len(kept) > 0 {
			j.plan.note("%s keeps %s in %s. Delete that folder yourself if no copy of the keys is to stay.", s.Address, facts.Count(len(kept), "scheduled backup"), s.Backup.Dir)
		}
	}
	for _, setup := range j.world.Journal.ClientSetups {
		j.plan.note("%s loses etcd, and keeps its files in %s.", setup, facts.Printable(setup.Dir))
	}
	if len(unreached) == 0 {
		j.plan.stepAlone("", "forget", "Forget the cluster; the CA stays in "+j.world.Laptop.Folder, ForgetCluster{})
	}
	if len(j.plan.Steps) > 0 {
		j.confirmDestroy()
	}
}

// seatsToDestroy returns the seats that are this cluster's, and notes any other that has an etcd.
func (j *destroyJob) seatsToDestroy() []facts.Seat {
	var ours []facts.Seat
	for _, s := range j.world.AllSeats() {
		if s.Host.Claimed {
			ours = append(ours, s)
		} else if s.Host.Process != nil || hasData(s) {
			j.plan.note("%s is left alone: its etcd is not this cluster's.", s.Address)
		}
	}
	return ours
}

func (j *destroyJob) confirmDestroy() {
	fate := "Its data stays on the hosts, set aside."
	if j.options.Purge {
		fate = "Its data is deleted for good."
	}
	j.plan.confirm(fmt.Sprintf("The cluster %s stops serving. %s", j.world.Cluster.Name, fate))
}
