package check

import (
	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

func checkSystem(w facts.World, r *report) {
	for _, s := range w.Seats() {
		h := s.Host
		switch {
		case len(h.Missing) > 0:
			r.fail(s.Address, "%s lacks %s.", s.Address, facts.Join(h.Missing)).
				advise("Hosts need systemd, coreutils, util-linux and tar. Install what is missing.")
		case h.Service.State == "":
			r.fail(s.Address, "systemd does not run on %s.", s.Address).advise("Use a host that boots with systemd.")
		case h.Service.Masked:
			r.fail(s.Address, "%s is masked on %s.", render.UnitName, s.Address).
				fix(facts.Say("Unmask it."), onHost(h, "systemctl unmask %s", render.UnitName))
		case h.Root != "" && h.Root != s.Root:
			r.fail(s.Address, "%s keeps its files under %s, and the file does not say so.", s.Address, h.Root).
				advise("Set root: %s on the node %s.", h.Root, s.Name)
		}
	}
}

// isSandbox reports whether the host is only a folder on a machine that it shares with others, as in the demo.
func isSandbox(h *facts.Host) bool { return h.Root != "" }
