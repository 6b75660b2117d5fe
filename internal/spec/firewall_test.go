package spec

import (
	"fmt"
	"strings"
	"testing"
)

func TestFirewallKeys(t *testing.T) {
	for text, want := range map[string]string{
		"{enabled: true}": "true []",
		"{Enabled: Yes, clients: [10.0.1.7/24, 10.0.2.5]}":      "true [10.0.1.0/24 10.0.2.5/32]",
		`{enabled: true, clients: ["FD00::1/64", "[fd01::2]"]}`: "true [fd00::/64 fd01::2/128]",
		"{enabled: false, clients: [10.0.2.5]}":                 "false [10.0.2.5/32]",
	} {
		t.Run(text, func(t *testing.T) {
			f := mustParse(t, minimal+"firewall: "+text).Firewall
			if got := fmt.Sprint(f.On(), f.Clients.Prefixes()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
	for text, want := range map[string]string{
		"{clients: [10.0.2.5]}":                                                "is required with clients",
		"{enabled: true, clients: }":                                           "has no value",
		"{enabled: true, clients: 10.0.2.5}":                                   "needs a list",
		"{enabled: true, clients: [app.example]}":                              "takes no names",
		"{enabled: true, clients: [10.0.2.5/33]}":                              "firewall.clients[0]",
		"{enabled: true}\ntls: {enabled: false}":                               "is required without TLS",
		"{enabled: true, clients: [" + strings.Repeat("10.0.0.1,", 101) + "]}": "the limit is 100",
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := Parse("cluster.yaml", []byte(minimal+"firewall: "+text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnEmptyListOfClientsStaysInTheFile(t *testing.T) {
	c := mustParse(t, minimal+"firewall: {enabled: true}")
	forAnyone := c.Digest()
	c.Firewall.Clients = Networks{}
	text, err := c.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if mustParse(t, string(text)).Firewall.Clients == nil || c.Digest() == forAnyone {
		t.Errorf("no clients has become any client:\n%s", text)
	}
}
