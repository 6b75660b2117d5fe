package plan

import (
	"crypto/x509"
	"fmt"
	"path"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// ReissueKubeadm replaces some of kubeadm's certificates for etcd with like ones from the cluster's CA.
type ReissueKubeadm struct {
	noDisruption
	Pairs []facts.KubeadmPair
	// Trust, if set, is what kubeadm's CA file is to hold. The key of its former CA is then set aside,
	// or kubeadm would go on signing with it.
	Trust *Trust
}

// renewKubeadm gives kubeadm's API server and health check new certificates. In a rotation, that moves them to the new CA.
func (j *renewJob) renewKubeadm() error {
	seats := lists.Where(j.world.Seats(), func(s facts.Seat) bool { return len(j.world.KubeadmClients(s.Host)) > 0 })
	if len(seats) == 0 {
		return facts.Refusal(checkname.Certificate, "", "No member's host has kubeadm's certificates for this cluster.",
			facts.Say("For an API server on another host, run etcdwiz certs issue, and copy the files there."))
	}
	pairs := lists.FlatMap(seats, func(s facts.Seat) []facts.KubeadmPair { return j.world.KubeadmClients(s.Host) })
	certs := lists.Map(pairs, func(pair facts.KubeadmPair) *x509.Certificate { return pair.Chain[0] })
	if !j.isDue(certs) {
		return nil
	}
	late := notYetAccepting(j.world.World, j.world.Laptop)
	if len(late) > 0 && j.certs.hasCA() && j.world.Laptop.CanSign {
		fix := mendFirst
		if j.world.Journal.Rotation != "" {
			fix = facts.TrustBothCAs()
		}
		return facts.Refusal(checkname.CA, "", facts.Join(late)+" would not accept a certificate from the CA on this machine.", fix)
	}
	j.plan.Outcome = "kubeadm's API server and health check have new certificates."
	for _, s := range seats {
		action := ReissueKubeadm{Pairs: unusedByMember(s.Host), Trust: j.world.kubeadmTrust(s.Host)}
		j.plan.reissueKubeadm(s, action)
		if action.Trust != nil && s.Host.Kubeadm.APIServerPID != 0 {
			j.plan.Outcome += " " + restartAPIServer(s.Host)
		}
	}
	if j.world.Journal.Rotation != "" {
		j.plan.Outcome += " When all clients have moved, run " + jobs.RotateCAKind.Command() + " to finish the rotation."
	}
	return nil
}

// kubeadmTrust is nil if kubeadm's CA file will do as it is. Otherwise the file gets the cluster's CA
// first, because kubeadm reads no further, and keeps those that the members' certificates still need.
func (w *forecast) kubeadmTrust(h *facts.Host) *Trust {
	present := h.KubeadmCAs()
	if w.Laptop.CA == nil || len(present) > 0 && present[0].Equal(w.Laptop.CA) {
		return nil
	}
	isNeeded := func(ca *x509.Certificate) bool {
		return !ca.Equal(w.Laptop.CA) && slices.ContainsFunc(w.Hosts, func(member *facts.Host) bool {
			return len(member.ServerChain()) > 0 && pki.Trusts([]*x509.Certificate{ca}, member.ServerChain())
		})
	}
	return &Trust{Alone: true, Keep: lists.Where(present, isNeeded)}
}

// unusedByMember are kubeadm's certificates on a host, less those that the member runs with.
func unusedByMember(h *facts.Host) []facts.KubeadmPair {
	return lists.Where(h.KubeadmPairs(), func(pair facts.KubeadmPair) bool {
		isUsed := slices.ContainsFunc(h.Settings(), func(s settings.Setting) bool { return s.Value == pair.Cert })
		return pair.IsClient() || !isUsed
	})
}

// reissueLeftovers is for the end of a rotation. Once kubeadm's CA file has the new CA, kubeadm holds
// all its certificates for etcd against that, even the two that the member has stopped using.
func (rot *rotation) reissueLeftovers(r *roster) {
	for _, s := range r.voters {
		cas := s.Host.KubeadmCAs()
		hasMoved := len(cas) > 0 && cas[0].Equal(rot.world.Laptop.CA) && rot.world.Laptop.CanSign
		stale := lists.Where(unusedByMember(s.Host), func(pair facts.KubeadmPair) bool {
			return !pair.IsClient() && !rot.world.Laptop.IsFromCA(pair.Chain[0])
		})
		if hasMoved && len(stale) > 0 {
			rot.plan.reissueKubeadm(s, ReissueKubeadm{Pairs: stale})
		}
	}
}

func (d *draft) reissueKubeadm(s facts.Seat, action ReissueKubeadm) {
	k := s.Host.Kubeadm
	var files []string
	diff := ""
	for _, pair := range action.Pairs {
		files = append(files, path.Base(pair.Cert))
		diff += fmt.Sprintf("%s: it is valid until %s; a new one is issued, with a new key\n", pair.Cert, facts.When(pair.Chain[0].NotAfter))
	}
	if action.Trust != nil {
		files = append(files, path.Base(k.CAFile()))
		diff += k.CAFile() + ": gets the cluster's CA\n"
	}
	if action.Trust != nil && k.HasCAKey {
		diff += fmt.Sprintf("%s: is the old CA's, and moves to %s\n", k.CAKey(), render.Paths(s.Member).Originals)
		d.note("From now on kubeadm cannot renew its certificates for etcd. %s does, and doctor says when.", jobs.Command(&jobs.Renew{Kubeadm: true}))
	}
	d.step(s.Name, "kubeadm certs", "Write kubeadm's "+facts.Join(files), action).Diff = diff
}

func restartAPIServer(h *facts.Host) string {
	return fmt.Sprintf("The API server on %s reads its CA file only as it starts: run kill %d there as root, and kubelet starts it again.", h.Address, h.Kubeadm.APIServerPID)
}
