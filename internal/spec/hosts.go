package spec

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ParseHost reads [user@]host[:port].
func ParseHost(word string) (SSH, error) {
	s := SSH{Host: word}
	if rest, ok := strings.CutPrefix(word, "ssh://"); ok {
		s.Host = strings.TrimSuffix(rest, "/")
	}
	if at := strings.LastIndex(s.Host, "@"); at >= 0 {
		s.User, s.Host = s.Host[:at], s.Host[at+1:]
		if err := sshUser(s.User); err != nil {
			return SSH{}, err
		}
	}
	if strings.Contains(s.Host, "://") {
		return SSH{}, fmt.Errorf("%s is a URL; write [user@]host[:port]", quote(s.Host))
	}
	if host, digits, err := net.SplitHostPort(s.Host); err == nil {
		number, err := strconv.Atoi(digits)
		if err != nil || port(number) != nil {
			return SSH{}, fmt.Errorf("in %s, %w", quote(word), notAPort(digits))
		}
		s.Host, s.Port = host, number
	}
	s.Host = unbracket(s.Host)
	if s.Host == "" {
		return SSH{}, fmt.Errorf("%s names no host; write [user@]host[:port]", quote(word))
	}
	return s, sshHost(s.Host)
}

// String gives [user@]host[:port], as ParseHost reads it.
func (s SSH) String() string {
	text := s.Host
	if s.Port != 0 {
		text = net.JoinHostPort(s.Host, strconv.Itoa(s.Port))
	}
	if s.User != "" {
		text = s.User + "@" + text
	}
	return text
}

// IsSameHost reports whether two routes surely end on one host.
func (s SSH) IsSameHost(o SSH) bool {
	return canonicalAddress(s.Host) == canonicalAddress(o.Host) && s.Port == o.Port && s.Jump == o.Jump
}

var (
	userPattern  = regexp.MustCompile(`^\w[\w.@\\+-]{0,254}$`)
	aliasPattern = regexp.MustCompile(`^\w[\w.+-]{0,253}$`)
	zonePattern  = regexp.MustCompile(`^[\w.-]*$`)
	labelPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	// Resolvers read 10.1, 10.0.0.011 and 0x0a000001 as addresses, and not all in the same way.
	numericPattern = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]+)$`)
	dottedNumbers  = regexp.MustCompile(`^\d+\.[\d.]*$`)
)

func sshUser(user string) error {
	switch {
	case strings.Contains(user, ":"):
		return errors.New("a user name cannot hold a colon; leave the password out, and etcdwiz will ask for it")
	case !userPattern.MatchString(user):
		return fmt.Errorf("%s is not a user name", quote(user))
	}
	return nil
}

func sshHost(host string) error {
	if ip, err := netip.ParseAddr(host); err == nil && zonePattern.MatchString(ip.Zone()) {
		return nil
	}
	switch {
	case strings.HasPrefix(host, "-"):
		return fmt.Errorf("%s is not a host: it starts with a dash, which ssh would take for an option", quote(host))
	case dottedNumbers.MatchString(host):
		return notIPv4(host)
	case strings.Contains(host, "@") || strings.Count(host, ":") == 1:
		return fmt.Errorf("%s is more than a host; give the user and the port under their own keys", quote(host))
	case !aliasPattern.MatchString(host):
		return fmt.Errorf("%s is not an IP address, a host name or an ssh alias", quote(host))
	}
	return nil
}

func sshJump(jump string) error {
	for hop := range strings.SplitSeq(jump, ",") {
		if _, err := ParseHost(hop); err != nil {
			return err
		}
	}
	return nil
}

func notIPv4(text string) error {
	return fmt.Errorf("%s is not an IP address; IPv4 has four numbers from 0 to 255, with no leading zeros", quote(text))
}

// memberAddress admits what can stand in a URL and a certificate, and be dialled from another host.
func memberAddress(address string) error {
	if ip, err := netip.ParseAddr(address); err == nil {
		ip = ip.Unmap()
		switch {
		case ip.IsLinkLocalUnicast() || ip.Zone() != "":
			return fmt.Errorf("%s is link-local, so it holds on one link only; use an address that peers and clients can route to", quote(address))
		case !ip.IsGlobalUnicast() && !ip.IsLoopback():
			return fmt.Errorf("%s is not the address of one host; use the one where peers and clients reach this node", quote(address))
		}
		return nil
	}
	name := strings.ToLower(address)
	_, _, portErr := net.SplitHostPort(address)
	badLabel := func(label string) bool { return !labelPattern.MatchString(label) }
	switch {
	case address == "":
		return errors.New("is required; give the IP address or host name where peers and clients reach this node")
	case strings.Contains(address, "@"):
		return errors.New("holds a user; give the host alone, and the user under ssh")
	case strings.Contains(address, "/") || portErr == nil:
		return fmt.Errorf("%s is more than an address; give the host alone, with no scheme, port or prefix length", quote(address))
	case len(name) > 253 || slices.ContainsFunc(strings.Split(name, "."), badLabel):
		return fmt.Errorf("%s is neither an IP address nor a host name", quote(address))
	case numericPattern.MatchString(name):
		return notIPv4(address)
	}
	return nil
}

// canonicalAddress gives every spelling of an address or a host name the same text.
func canonicalAddress(address string) string {
	if ip, err := netip.ParseAddr(unbracket(address)); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimRight(address, "."))
}

// unbracket takes an IP address out of the brackets that URLs put around it.
func unbracket(host string) string {
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		if _, err := netip.ParseAddr(host[1 : len(host)-1]); err == nil {
			return host[1 : len(host)-1]
		}
	}
	return host
}
