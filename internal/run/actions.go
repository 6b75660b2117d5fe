package run

import (
	"context"
	"fmt"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// do hands an action to the method of the same name.
func (t task) do(ctx context.Context, action plan.Action) error {
	switch a := action.(type) {
	case plan.CreateCA:
		return t.createCA(a)
	case plan.WriteClientTrust:
		return t.writeClientTrust(a)
	case plan.IssueAdmin:
		return t.issueAdmin()
	case plan.NoteFile:
		return t.noteFile(ctx)
	case plan.ReissueKubeadm:
		return t.reissueKubeadm(ctx, a)
	case plan.Begin:
		return t.begin(ctx, a)
	case plan.Finish:
		return t.finish(ctx, a)
	case plan.ForgetCluster:
		return t.forgetCluster()
	case plan.OpenFirewall:
		return t.openFirewall(ctx, a)
	case plan.CloseFirewall:
		return t.closeFirewall(ctx, a)
	case plan.Disconnect:
		return t.disconnect(ctx, a)
	case plan.TryMoves:
		return t.TryMoves(ctx)
	case plan.TryPaths:
		return t.TryPaths(ctx)
	case plan.Prepare:
		return t.prepare(ctx)
	case plan.Install:
		return t.install(ctx)
	case plan.InstallPackage:
		return t.installPackage(ctx)
	case plan.Register:
		return t.register(ctx, a)
	case plan.Write:
		return t.write(ctx, a)
	case plan.Start:
		return t.start(ctx, a)
	case plan.Await:
		return t.await(ctx, a)
	case plan.Restart:
		return t.restart(ctx, a)
	case plan.UpdateMember:
		return t.updateMember(ctx, a.ID, a.PeerURL)
	case plan.AddMember:
		return t.addMember(ctx, a)
	case plan.Promote:
		return t.promote(ctx)
	case plan.RemoveMember:
		return t.removeMember(ctx, a)
	case plan.Snapshot:
		return t.snapshot(ctx)
	case plan.SaveLiveData:
		return t.saveLiveData(ctx, a)
	case plan.FlushV2:
		return t.flushV2(ctx, a.Nodes)
	case plan.CheckV2:
		return t.checkV2(ctx)
	case plan.Checkpoint:
		return t.checkpoint(ctx)
	case plan.AwaitSeries:
		return t.awaitSeries(ctx, a)
	case plan.Compact:
		return t.compact(ctx)
	case plan.Defragment:
		return t.defragment(ctx)
	case plan.Disarm:
		return t.disarm(ctx)
	case plan.MakeNewData:
		return t.makeNewData(ctx, a)
	case plan.AmendSnapshot:
		return t.amendSnapshot(ctx, a)
	case plan.CheckPresent:
		return t.checkPresent(ctx, a)
	case plan.ReplaceTokenKey:
		return t.replaceTokenKey(ctx, a)
	case plan.DiscardNewData:
		return t.discardNewData(ctx)
	case plan.SwapData:
		return t.swapData(ctx, a)
	case plan.NoteNewCluster:
		return t.noteNewCluster(ctx, a)
	case plan.Schedule:
		return t.schedule(ctx, a)
	case plan.IssueUser:
		return t.issueUser(a.User)
	case plan.SetUsers:
		return t.setUsers(ctx)
	case plan.ReplacePassword:
		return t.replacePassword(ctx, a.User)
	case plan.BeginEndingAccess:
		return t.beginEndingAccess(ctx, a)
	case plan.FinishEndingAccess:
		return t.finishEndingAccess(ctx, a)
	case plan.RemoveAuthFiles:
		return t.change(ctx, shell.Format("rm -f %s", render.Paths(t.seat.Member).AuthFiles()))
	case plan.Drain:
		return t.drain(ctx, a)
	case plan.EndDrain:
		return t.endDrain(ctx)
	case plan.BeginRound:
		return t.beginRound(ctx, a)
	case plan.RunCommand:
		return t.runCommand(ctx, a)
	case plan.RebootHost:
		return t.rebootHost(ctx, a)
	case plan.Stop:
		return t.stop(ctx, a)
	case plan.SetAside:
		return t.setAside(ctx, a)
	case plan.Uninstall:
		return t.uninstall(ctx)
	}
	return fmt.Errorf("no way to carry out %T", action)
}
