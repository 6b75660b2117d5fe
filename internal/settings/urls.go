package settings

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// LocalURL is the best place to ask a member from its own host: where it tells clients to go,
// if it listens there.
func (l List) LocalURL() string {
	listened := slices.DeleteFunc(l.Items("listen-client-urls"), func(u string) bool { return !strings.HasPrefix(u, "http") })
	if len(listened) == 0 {
		return "http://127.0.0.1:2379"
	}
	best := listened[max(0, slices.IndexFunc(listened, func(u string) bool { return slices.Contains(l.Items("advertise-client-urls"), u) }))]
	u, err := url.Parse(best)
	if err != nil {
		return best
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil && ip.IsUnspecified() {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	return u.String()
}
