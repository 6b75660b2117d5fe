package engine

import (
	"context"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"etcdwiz/internal/adopt"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

// TestAnAdoptedFileChangesNothing holds that apply accepts what adopt has written. The first apply may hand
// the members over to etcdwiz's own unit, which must run them as before. The second has no step at all.
func TestAnAdoptedFileChangesNothing(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		sure(0, seed.Set("1"))
	}
	ca := sure(pki.NewCA("the installer's CA", pki.Profile{}, worldtest.Now))
	rapid.Check(t, func(t *rapid.T) {
		in := drawInstallation(t)
		hosts := in.hosts(ca)
		w := adoptedWorld(t, hosts, ca)
		for _, step := range planApply(t, w).Steps {
			takeOver(t, w, step)
		}
		for i, h := range hosts {
			runs, ran := h.Settings().WithDefaults(), in.meaning(i+1)
			for _, name := range runs.Filter(func(name string) bool { return !settings.IsBootstrap(name) }).Differences(ran) {
				t.Errorf("%s: %s was %q, and is %q", h.Node, name, ran.Get(name), runs.Get(name))
			}
		}
		if steps := planApply(t, w).Steps; len(steps) > 0 {
			t.Errorf("the second apply has steps: %+v", steps)
		}
	})
}

// adoptedWorld adopts the hosts, and reads the file back from its text, as apply would.
func adoptedWorld(t *rapid.T, hosts facts.Hosts, ca *pki.CA) facts.World {
	succeed := func(what string, err error) {
		if err != nil {
			t.Fatalf("%s: %v", what, err)
		}
	}
	var sites []adopt.Site
	for _, h := range hosts {
		sites = append(sites, adopt.Site{SSH: spec.SSH{Host: h.Address}, Host: h})
	}
	described := &spec.Cluster{Version: spec.FormatVersion, Name: "prod"}
	notes, err := adopt.Describe(described, sites, adopt.Members(hosts))
	succeed("describing", err)
	if len(notes) > 0 {
		t.Fatalf("adopt says %q", notes)
	}
	text, err := described.Encode()
	succeed("encoding", err)
	t.Logf("%s", text)
	loaded, err := spec.Parse("cluster.yaml", text)
	succeed("loading", err)
	for i, n := range loaded.Nodes {
		hosts[i].Node, hosts[i].Address = n.Name, n.Address
	}
	inspected, err := new(Engine).inspect(context.Background(), loaded)
	succeed("checking the file", err)
	w := facts.NewWorld(facts.Observation{Hosts: hosts, Now: worldtest.Now})
	w.Cluster, err = inspected.settle(hosts)
	succeed("checking the file against the hosts", err)
	if w.Cluster.TLS.On() {
		admin := sure(ca.Issue(pki.Request{Client: true}, pki.Profile{}, w.Now))
		w.Laptop = facts.Laptop{CA: ca.Certificate, CAFile: ca.Cert, CanSign: true, Admin: sure(pki.ParseCerts(admin.Cert))[0]}
	}
	w.Laptop.Journal = facts.NewWorld(w.Observation).Journal
	return w
}

func planApply(t *rapid.T, w facts.World) plan.Plan {
	preview := judge(facts.NewWorld(w.Observation), &jobs.Apply{}, nil)
	if preview.Findings.Blocking() {
		t.Fatalf("apply is refused: %v", preview.Findings)
	}
	return preview.Plan
}

// takeOver carries out a step that puts a member under etcdwiz's care, and fails on any other.
func takeOver(t *rapid.T, w facts.World, step plan.Step) {
	h := w.Hosts.Node(step.Node)
	// Someone else's manifest is left alone.
	if h != nil && h.Runtime == spec.StaticPod {
		t.Fatalf("%s: %s\n%s", step.Node, step.Summary, step.Diff)
	}
	switch action := step.Action.(type) {
	case plan.Begin, plan.Finish:
		for _, h := range w.Hosts {
			h.Record = &facts.Record{Cluster: w.Cluster.Name, Member: h.Node, Journal: w.Laptop.Journal}
		}
	case plan.Install:
		// A container's programs are copied out of the image that it runs.
		m, _ := w.Cluster.Member(step.Node)
		h.Installed = []settings.Version{h.Version}
		h.Files[render.ImageNote(m)] = facts.File{Text: h.Container.Image}
	case plan.Write:
		if len(action.Leaves) > 0 || action.Trust != nil || strings.Contains(step.Diff, "the member list") {
			t.Fatalf("%s: %s\n%s", step.Node, step.Summary, step.Diff)
		}
		for _, f := range action.Files {
			h.Files[f.Path] = worldtest.File(f, worldtest.Now)
		}
	case plan.Restart:
		start(h)
	default:
		t.Fatalf("%s: %s", step.Node, step.Summary)
	}
}
