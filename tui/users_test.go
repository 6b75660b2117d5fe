package tui

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

func (f *fake) Users(_ context.Context, c *spec.Cluster) (report.Users, error) {
	list := report.Users{Enabled: c.Auth.On()}
	for _, user := range c.Auth.Users {
		list.Rows = append(list.Rows, report.User{Name: user.Name, Write: user.Write, Read: user.Read, Password: user.Password, Standing: report.AsListed})
	}
	return list, nil
}

func (f *fake) Access(c *spec.Cluster, client string) (engine.Access, error) {
	if client == "" {
		return engine.Access{Endpoints: []string{"http://10.0.0.1:2379"}}, nil
	}
	access := engine.Access{Endpoints: []string{"https://10.0.0.1:2379"}, Cert: "/state/client-" + client + ".crt", Auth: true}
	if user, _ := c.Auth.Users.Find(client); user.Password {
		access.Login = engine.Login{User: client, Password: "SECRET"}
	}
	return access, nil
}

func TestUsersAreAddedAndRemoved(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Users")
		o.sees("Authentication is off", "no users yet")
		o.press("a")
		o.press("billing tab /billing/* enter")
		o.sees("leave the * out")
		o.press("backspace enter")
		o.sees("gains the user billing")
		o.accept()
		o.expect("the users", fmt.Sprint(o.engine.saved.Auth.Users), "[{billing [/billing/] [] false}]")
		o.press("enter")

		o.engine.done = nil
		o.choose("Users")
		o.sees("billing", "/billing/", "as in the file")
		o.press("p")
		o.sees("does not have password: true")
		o.press("x")
		o.sees("no longer lists the user billing")
		o.accept()
		o.expect("the users", fmt.Sprint(o.engine.saved.Auth.On(), o.engine.saved.Auth.Users), "true []")
	})
}

func TestThePurposeFillsInTheFileAndEndsWithSettings(t *testing.T) {
	for _, c := range []struct{ name, keys, reviewed, setting string }{
		{"Kubernetes", "right", "kube-apiserver writes /registry/", "--etcd-certfile=/state/client-kube-apiserver.crt"},
		{"Patroni", "left", "patroni writes /service/", "password: SECRET"},
	} {
		t.Run(c.name, func(t *testing.T) {
			story(t, func(o *operator) {
				o.open(Options{Hosts: threeHosts})
				o.press("enter enter enter down " + c.keys)
				o.sees("● " + c.name)
				o.press("enter enter")
				o.sees("● Review", c.reviewed, "auto-compaction-retention", "Backups every")
				o.press("enter")
				o.sees(c.setting)
				if exitText, _ := o.app.exitReport(); !strings.Contains(exitText, c.setting) {
					o.Errorf("leaving prints %q", exitText)
				}
			})
		})
	}
}
