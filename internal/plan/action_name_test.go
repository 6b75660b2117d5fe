package plan_test

import (
	"testing"

	"etcdwiz/internal/plan"
)

// Scripts match on these names, so renaming a type must not change them.
func TestActionNamesStay(t *testing.T) {
	for want, action := range byKey(map[string]plan.Action{
		"add-member":    plan.AddMember{},
		"await":         plan.Await{},
		"create-ca":     plan.CreateCA{},
		"defragment":    plan.Defragment{},
		"drain":         plan.Drain{},
		"finish":        plan.Finish{},
		"install":       plan.Install{},
		"make-new-data": plan.MakeNewData{},
		"promote":       plan.Promote{},
		"reboot-host":   plan.RebootHost{},
		"remove-member": plan.RemoveMember{},
		"restart":       plan.Restart{},
		"set-users":     plan.SetUsers{},
		"start":         plan.Start{},
		"stop":          plan.Stop{},
		"swap-data":     plan.SwapData{},
		"write":         plan.Write{},
	}) {
		if got := plan.ActionName(action); got != want {
			t.Errorf("%T is named %q, want %q", action, got, want)
		}
	}
}
