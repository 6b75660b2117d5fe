package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func (f *fake) Adopt(ctx context.Context, r engine.AdoptRequest) (engine.Adoption, error) {
	a, err := f.adopt(ctx, r)
	if err == nil {
		f.saved = a.Cluster
	}
	return a, err
}

// findEtcd puts etcd on all hosts but the third, with the CA's key beside it.
func (o *operator) findEtcd() *engine.AdoptRequest {
	asked := new(engine.AdoptRequest)
	o.engine.survey = func(_ context.Context, host spec.SSH, found *engine.Survey) error {
		found.HasEtcd = host.Host != "10.0.0.13"
		return nil
	}
	o.engine.adopt = func(ctx context.Context, r engine.AdoptRequest) (a engine.Adoption, err error) {
		*asked, a.Cluster = r, cluster(2)
		switch r.CAKey {
		case "":
			a.CanSign, err = r.Consent(ctx, "Copy ca.key?")
		case "/wrong.pem":
			err = errors.New("the key does not match")
		}
		a.Notes = []string{fmt.Sprint("Copied: ", a.CanSign)}
		return a, err
	}
	o.open(Options{Hosts: threeHosts})
	return asked
}

func TestTheCAKeyIsCopiedOnlyOnAYes(t *testing.T) {
	for key, note := range map[string]string{"right enter": "Copied: true", "enter": "Copied: false"} {
		t.Run(key, func(t *testing.T) {
			story(t, func(o *operator) {
				asked := o.findEtcd()
				o.sees("has etcd", "offers to adopt")
				o.press("enter")
				o.sees("etcd on 10.0.0.11 and 10.0.0.12 already", "● adopt it", "none on 10.0.0.13")
				o.press("down ctrl+u prod enter")
				o.sees("Adopt", "Copy ca.key?")
				o.press(key)
				o.sees("describes the cluster prod: etcd1 and etcd2", note)
				o.expect("request", fmt.Sprint(asked.Name, asked.Hosts), "prod[ops@10.0.0.11 ops@10.0.0.12]")
				o.press("enter")
				o.sees("MEMBER", "etcd2")
				o.changedNothing()
			})
		})
	}
}

func TestARefusedAdoptionKeepsTheAnswers(t *testing.T) {
	story(t, func(o *operator) {
		asked := o.findEtcd()
		o.press("enter down ! enter")
		o.sees("What to do", "1/6", "✗")
		o.press("backspace down /wrong.pem enter")
		o.sees("does not match")
		o.press("esc")
		o.sees("CA key /wrong.pem")
		o.press("ctrl+u /ca.key enter")
		o.sees("now describes")
		o.expect("key", asked.CAKey, "/ca.key")
	})
}

func TestEarlyEntersDoNotAdopt(t *testing.T) {
	story(t, func(o *operator) {
		connected := make(chan struct{})
		o.engine.survey = func(ctx context.Context, _ spec.SSH, found *engine.Survey) error {
			found.HasEtcd = true
			return wait(ctx, connected)
		}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter enter")
		close(connected)
		o.idle()
		o.press("enter")
		o.sees("What to do")
		time.Sleep(time.Second)
		o.press("right enter")
		o.sees("● Discovery")
	})
}

func TestAdoptChangesIsForAdoptedClusters(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.adopt = func(_ context.Context, r engine.AdoptRequest) (engine.Adoption, error) {
			return engine.Adoption{Cluster: cluster(4), Notes: []string{fmt.Sprint(len(r.Hosts), " hosts named")}}, nil
		}
		o.watchFile(commented)
		o.choose("Adopt changes")
		o.sees("etcdwiz built this cluster")
		o.editFile(commented + "  adopted: true\n")
		o.press("enter")
		o.sees("0 hosts named")
		o.press("enter")
		o.sees("MEMBER", "etcd4")
	})
}

func TestTheWizardOffersWhatAllHostsHave(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.survey = func(_ context.Context, host spec.SSH, found *engine.Survey) error {
			found.Runtimes, found.Images = []spec.Runtime{spec.Docker}, map[spec.Runtime][]string{spec.Docker: {"corp/etcd:v3.5.21"}}
			if host.Host == "10.0.0.11" {
				found.Runtimes = append(found.Runtimes, spec.StaticPod)
				found.Images[spec.Docker] = []string{"corp/etcd:v3.6.17", "corp/etcd:v3.5.21"}
			}
			return nil
		}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter")
		o.sees("Runtime ● systemd ○ Docker", "Source")
		// An unfinished source does not count once there is an image.
		o.press("down right up right")
		o.sees("● Docker Image corp/etcd:v3.5.21 Data folder", "More: WAL folder, Options")
		o.press("enter")
		o.sees("unprivileged user, in a read-only container")
		o.press("enter enter")
		o.sees("corp/etcd:v3.5.21 (docker)")
		o.press("enter")
		o.expect("etcd", fmt.Sprint(o.engine.saved.Etcd), fmt.Sprint(spec.Etcd{Runtime: spec.Docker, Image: "corp/etcd:v3.5.21"}))
	})
}

func TestUpgradeAsksForTheImage(t *testing.T) {
	file := strings.Replace(commented, "address: 10.0.0.12", "address: 10.0.0.12\n    etcd: {image: own/etcd:3.6.17}", 1) + "  runtime: docker\n  image: corp/etcd:v3.6.17\n"
	for keys, want := range map[string]string{
		"corp/etcd:v3.7.0":                "corp/etcd:v3.7.0 3.7.0",
		"corp/etcd:new down ctrl+u 3.7.1": "corp/etcd:new 3.7.1",
		"down ctrl+u 3.7.2":               " 3.7.2",
	} {
		t.Run(keys, func(t *testing.T) {
			story(t, func(o *operator) {
				o.watchFile(file)
				o.press("u")
				o.sees("Image corp/etcd:v3.6.17", "etcd2 gives up its own image")
				o.seesNo("Source")
				o.press("ctrl+u " + keys + " enter")
				o.accept()
				for _, m := range o.engine.saved.Members() {
					o.expect(m.Name, m.Image+" "+m.Version, want)
				}
			})
		})
	}
}

func TestGoingBackCountsALoneEtcdsKeysAgain(t *testing.T) {
	story(t, func(o *operator) {
		keys := facts.LoneKeys{IsCounted: true}
		o.engine.survey = func(_ context.Context, _ spec.SSH, found *engine.Survey) error {
			found.HasEtcd, found.IsLone, found.LoneKeys = true, true, keys
			return nil
		}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter")
		o.sees("● Discovery")
		keys.Count = 1
		o.press("esc enter")
		o.sees("10.0.0.11 holds 1 key", "● adopt that of 10.0.0.11")
	})
}

func TestLoneEtcdsAreSetAsideByDefaultOnlyIfEmpty(t *testing.T) {
	for _, c := range []struct {
		name              string
		keysOfSecond      facts.LoneKeys
		offer, keys, want string
	}{
		{"empty", facts.LoneKeys{IsCounted: true}, "● stop and set aside", "", "etcdwiz apply"},
		{"with keys", facts.LoneKeys{IsCounted: true, Count: 3}, "● adopt that of 10.0.0.12", "right", "etcdwiz apply --set-aside etcd2"},
		{"not counted", facts.LoneKeys{}, "● adopt that of 10.0.0.12", "right", "etcdwiz apply --set-aside etcd2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			story(t, func(o *operator) {
				o.engine.survey = func(_ context.Context, host spec.SSH, found *engine.Survey) error {
					found.HasEtcd, found.IsLone, found.LoneKeys = true, true, facts.LoneKeys{IsCounted: true}
					if host.Host == "10.0.0.12" {
						found.LoneKeys = c.keysOfSecond
					}
					return nil
				}
				o.open(Options{Hosts: threeHosts})
				o.press("enter")
				o.sees("cluster of one member", c.offer, "10.0.0.12 holds "+c.keysOfSecond.String())
				o.press(c.keys + " enter enter enter enter enter enter")
				o.expect("job", o.engine.commands(), c.want)
			})
		})
	}
}
