package hostlist

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// takeLine reads a line that is no part of an inventory. Typed on a line alone, "10.0.0.11 db1" is two hosts.
// In a text that has line ends, it is a line of /etc/hosts.
func (l *List) takeLine(line string, hasLineEnds bool) {
	if hasLineEnds && l.takeEtcHostsLine(line) {
		return
	}
	for statement := range strings.SplitSeq(line, ";") {
		before, commands := cutSSHCommands(statement)
		l.takeWords(before)
		for _, command := range commands {
			l.takeSSHCommand(command)
		}
	}
}

var hostName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

// takeEtcHostsLine reports whether the line is an address and its names. It passes over the lines that every such file has.
func (l *List) takeEtcHostsLine(line string) bool {
	words := strings.Fields(line)
	if len(words) == 2 && hostName.MatchString(words[0]) {
		// People's own tables often have the name first.
		slices.Reverse(words)
	}
	if len(words) < 2 || !lists.All(words[1:], hostName.MatchString) {
		return false
	}
	address, err := netip.ParseAddr(words[0])
	if err != nil {
		return false
	}
	if address.IsGlobalUnicast() && !strings.HasPrefix(words[1], "ip6-") {
		name, _, _ := strings.Cut(words[1], ".")
		l.add(line, Host{SSH: spec.SSH{Host: words[0]}, Name: name}, nil)
	}
	return true
}

// initialClusterKey is how a flag, a variable or a YAML file introduces that setting.
var initialClusterKey = regexp.MustCompile(`(?i)(- )?(export |environment="?)?(--|etcd_)?initial[-_]cluster([=:]|\s|$)`)

// word is an entry of a list. Commas separate entries, except in braces.
var word = regexp.MustCompile(`(\{[^{}\s]*\}|[^\s,"'\\])+`)

func (l *List) takeWords(text string) {
	for _, written := range word.FindAllString(initialClusterKey.ReplaceAllString(text, " "), -1) {
		if name, link, isNamed := strings.Cut(written, "="); isNamed {
			l.takeInitialMember(written, name, link)
			continue
		}
		entries, err := spec.ExpandHosts(written)
		if err != nil {
			l.refuse(written, err)
		}
		for _, entry := range entries {
			host, err := spec.ParseHost(entry)
			l.add(entry, Host{SSH: host}, err)
		}
	}
}

// takeInitialMember reads NAME=URL. The URL's port is etcd's, so it says nothing of SSH.
func (l *List) takeInitialMember(written, name, link string) {
	peer, err := url.Parse(link)
	if err != nil || peer.Scheme != "http" && peer.Scheme != "https" {
		l.refuse(written, errors.New("that is neither a host, nor a member as in etcd1=https://10.0.0.11:2380"))
		return
	}
	// A member may be listed with several URLs.
	if !slices.ContainsFunc(l.Hosts, func(h Host) bool { return h.Name == name }) {
		host, err := spec.ParseHost(peer.Hostname())
		l.add(written, Host{SSH: host, Name: name}, err)
	}
}

var sshWord = regexp.MustCompile(`(^|[\s,])(\$ )?ssh(\s|$)`)

// cutSSHCommands returns what comes before the first ssh command, and what follows the word ssh in each.
func cutSSHCommands(statement string) (before string, commands []string) {
	parts := sshWord.Split(statement, -1)
	if len(parts) == 0 {
		return "", nil
	}
	return parts[0], parts[1:]
}

// EndsInSSHCommand reports whether more options for the last host may be on their way.
func EndsInSSHCommand(text string) bool {
	text = lineEnds.Replace(text)
	return sshWord.MatchString(text[strings.LastIndexAny(text, ";\n")+1:])
}

// sshOptionsWithValue are the letters of those options, from ssh(1).
const sshOptionsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

func (l *List) takeSSHCommand(command string) {
	var login loginParts
	operands, err := login.takeSSHWords(strings.TrimRight(command, ", \n"))
	if err == nil && len(operands) != 1 {
		err = errors.New("an ssh command must name one host, and nothing to run there; put a semicolon before further hosts")
	}
	if err != nil {
		l.refuse("ssh "+command, err)
		return
	}
	login.destination = operands[0]
	host, err := login.target()
	l.add("ssh "+command, Host{SSH: host}, err)
}

// takeSSHWords takes the options among ssh's arguments, and returns the other words.
func (p *loginParts) takeSSHWords(arguments string) (operands []string, err error) {
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(arguments))
	for i := 0; i < len(words); i++ {
		letters, isOption := strings.CutPrefix(words[i], "-")
		at := strings.IndexAny(letters, sshOptionsWithValue)
		if !isOption {
			operands = append(operands, words[i])
		}
		if !isOption || at < 0 {
			continue
		}
		value := letters[at+1:]
		if value == "" && i+1 < len(words) {
			i++
			value = words[i]
		}
		if err := p.takeSSHOption(letters[at], value); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

// loginParts are as an ssh command or an inventory gives them.
type loginParts struct{ destination, user, port, key, jump string }

func (p *loginParts) takeSSHOption(letter byte, value string) error {
	option := "-" + string(letter)
	if letter == 'o' {
		option, value, _ = strings.Cut(value, "=")
		option = strings.ToLower(option)
	}
	switch option {
	case "-l", "user":
		p.user = value
	case "-p", "port":
		p.port = value
	case "-i", "identityfile":
		p.key = value
	case "-J", "proxyjump":
		p.jump = value
	case "-F", "proxycommand", "hostname":
		return errors.New("such a route must be in ~/.ssh/config; put it there, and name the host alone")
	}
	return nil
}

// target is the destination, with the parts that it leaves out.
func (p loginParts) target() (spec.SSH, error) {
	host, err := spec.ParseHost(p.destination)
	if err != nil {
		return host, err
	}
	if host.User == "" && p.user != "" {
		host, err = spec.ParseHost(p.user + "@" + host.String())
	}
	if err == nil && host.Port == 0 && p.port != "" {
		user := host.User
		host, err = spec.ParseHost(fmt.Sprintf("[%s]:%s", host.Host, p.port))
		host.User = user
	}
	host.Key, host.Jump = p.key, p.jump
	return host, err
}
