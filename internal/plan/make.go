package plan

import (
	"fmt"
	"reflect"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// planner plans one job. Each is a type of its own in a file named job_*.go, and holds that job's options and state.
type planner interface {
	// phases run in order. They end at an error, once the plan is complete, or once it has More.
	phases() []phase
}

// phase adds steps to the plan, or refuses the job.
type phase func() error

// always is a phase that cannot refuse.
func always(addSteps func()) phase {
	return func() error {
		addSteps()
		return nil
	}
}

// tools are what every planner works with. Each uses only those above it.
type tools struct {
	world   *forecast
	plan    *draft
	certs   *credentials
	members *memberWork
	clients *clientWork
	users   *userWork
}

func newTools(w facts.World, rules jobs.Rules) tools {
	t := tools{world: newForecast(w), plan: &draft{refounds: rules.Refounds}}
	if w.Cluster != nil {
		t.plan.clusterName = w.Cluster.Name
	}
	t.certs = &credentials{world: t.world, plan: t.plan, trust: Trust{Inherited: t.world.inheritedCAs()}, written: map[hostFile]string{}, peerNames: map[string]string{}}
	t.members = &memberWork{world: t.world, plan: t.plan, certs: t.certs}
	t.clients = newClientWork(t.world, t.plan, t.certs)
	t.users = &userWork{world: t.world, plan: t.plan, certs: t.certs, clients: t.clients}
	return t
}

// planners has, for each type of job, the function that makes its planner.
var planners = map[reflect.Type]func(tools, jobs.Job) planner{}

// register is called by each job's file.
func register[J jobs.Job](newPlanner func(tools, J) planner) {
	planners[reflect.TypeFor[J]()] = func(t tools, job jobs.Job) planner { return newPlanner(t, job.(J)) }
}

// Make plans a job. The error is a facts.Findings that says why the job cannot be done safely.
func Make(w facts.World, job jobs.Job) (Plan, error) {
	rules := job.Rules()
	newPlanner, known := planners[reflect.TypeOf(job)]
	if !known {
		return Plan{}, facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("This etcdwiz does not know the job %q.", rules.Kind), facts.Say("Use a newer etcdwiz."))
	}
	t := newTools(w, rules)
	if w.Unfinished.Obstacle > rules.Passes {
		return Plan{}, t.world.finishFirst()
	}
	t.plan.Resume, t.plan.Pause = job, rules.Pause
	for _, phase := range newPlanner(t, job).phases() {
		if err := phase(); err != nil {
			return Plan{}, err
		}
		if t.plan.isComplete || t.plan.More {
			break
		}
	}
	g := guards{observed: w, rules: rules, world: t.world, plan: t.plan, certs: t.certs}
	if err := g.addGuards(); err != nil {
		return Plan{}, err
	}
	if t.plan.Outcome == "" {
		t.plan.Outcome = usualOutcome(t.world, t.plan)
	}
	return t.plan.sparingNeighbours(w)
}

func usualOutcome(w *forecast, d *draft) string {
	if drained := w.Drained(); len(drained) > 0 {
		return "The hosts are as the file says, but for what is drained: " + facts.Join(drained) + "."
	}
	if len(d.Steps) == 0 {
		return "Nothing to do: the hosts are as the file says."
	}
	return fmt.Sprintf("The cluster %s is healthy, with %s.", w.Cluster.Name, facts.Count(len(w.Cluster.Nodes), "member"))
}
