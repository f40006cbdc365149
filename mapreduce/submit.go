package mapreduce

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/client"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/staging"
)

// A submission is a job on its way to a cluster.
type submission struct {
	job   *Job
	fs    *blockstore.Client
	jobs  *client.Client
	files []client.SideFile

	*planner
	shipped    bool // the program goes with it
	containers budget.Containers
}

// runOnCluster plans a job again for the cluster and runs it there, unless it
// returns a [staysHere].
func (j *Job) runOnCluster(first *planner, files []client.SideFile) (Summary, [][]byte, error) {
	fs, err := j.cluster(first)
	if err != nil {
		return Summary{}, nil, err
	}
	s := &submission{job: j, fs: fs, jobs: client.New(fs), files: files}
	defer s.jobs.Close()
	cluster, err := s.jobs.Describe(first.ctx)
	if errors.Is(err, client.ErrNoScheduler) {
		return Summary{}, nil, staysHere("the cluster has no scheduler")
	} else if err != nil {
		return Summary{}, nil, err
	}
	closed := func(node *protocol.Node) bool { return node.OnlyUser != "" && node.OnlyUser != fs.User() }
	if len(first.survey.foreigners) > 0 && slices.ContainsFunc(cluster.Nodes, closed) {
		return Summary{}, nil, staysHere("not every node can act as " + fs.User() + " on another cluster")
	}
	if err := s.fit(first, cluster.Nodes); err != nil {
		return Summary{}, nil, err
	}
	if s.survey.numberOf(s.planner.job.Output.FS) == 0 {
		return s.run()
	}
	export, err := s.beginExport()
	if err != nil {
		return Summary{}, nil, err
	}
	defer export.close()
	summary, drafts, err := s.run()
	if err == nil {
		err = export.publish(s.ctx, drafts)
	}
	return summary, nil, err
}

// outsideDaemons reports whether the job's own code must run as its user.
func (s *submission) outsideDaemons(survey *survey) bool {
	return s.job.unfitForDaemons() || len(survey.foreigners) > 0
}

func (s *submission) run() (Summary, [][]byte, error) {
	id, err := s.submit()
	if err != nil {
		return Summary{}, nil, err
	}
	if s.options.Submitted != nil {
		s.options.Submitted(id)
	}
	if s.options.Detach {
		return Summary{JobID: id, Detached: true}, nil, nil
	}
	return s.await(id)
}

// fit plans the job for the nodes, and sizes its containers.
func (s *submission) fit(first *planner, nodes []*protocol.Node) (err error) {
	options := first.options
	ours := func(node *protocol.Node) bool { return node.Build != "" && node.Build == container.Build() }
	if s.shipped = len(nodes) == 0 || slices.ContainsFunc(nodes, func(n *protocol.Node) bool { return !ours(n) }); s.shipped && !initialized.Load() {
		return errors.New("this program cannot run on a cluster yet; call mapreduce.Init at the start of main")
	}
	userCode := s.shipped || s.outsideDaemons(first.survey)
	s.containers, err = budget.Share(nodes, budget.Wish{
		NodeMemory: options.Memory, ContainerMemory: options.ContainerMemory, PerNode: options.Workers,
		UserCode: userCode, Broadcast: first.broadcastHeap,
	})
	if err != nil {
		return err
	}
	s.planner = &planner{ctx: first.ctx, options: options, budget: s.containers.Whole, survey: first.survey, replanning: true}
	s.severalDisks = slices.ContainsFunc(nodes, func(n *protocol.Node) bool { return n.Disks > 1 })
	if err := s.job.planWith(s.planner); err != nil {
		return err
	}
	if err := s.planner.job.Graph.Validate(); err != nil {
		return err
	}
	if s.job.KeepsState {
		s.allowInContainers(s.containers.Memory, userCode)
	}
	return s.containers.Divide(s.heapOnce+s.heapPerTask, s.shuffled, s.partitions, options.SortBuffer)
}

func (s *submission) submit() (id string, err error) {
	ctx, planned := s.ctx, s.planner.job
	graph := &protocol.GraphJob{
		Build: container.Build(), RunsCommands: s.outsideDaemons(s.survey),
		MasterMemory: masterMemory(planned.Graph), ShuffleMemory: s.containers.ShuffleMemory,
	}
	if output := planned.Output; output.FS != nil {
		if err := staging.CheckSpace(ctx, output, planned.OutputBytes); err != nil {
			return "", err
		}
		if s.survey.drafts.FS == nil {
			graph.Output = path.Clean(output.FS.Abs(output.Name))
		}
	}
	message := &protocol.Submission{
		Id: client.NewID(), Name: cmp.Or(s.options.Name, s.job.definition.name), Queue: s.options.Queue,
		Container:         &protocol.Resources{Memory: s.containers.Memory, Millicores: budget.TaskMillicores},
		ContainersPerNode: int32(s.containers.PerNode), Kind: &protocol.Submission_Graph{Graph: graph},
	}
	pack := s.jobs.Pack(message.Id)
	if err := s.pack(pack, message); err != nil {
		pack.Discard(ctx)
		return "", err
	}
	return message.Id, pack.Submit(ctx, message)
}

// pack adds the plan, the side files and the program to a submission.
func (s *submission) pack(pack *client.Pack, message *protocol.Submission) error {
	graph := message.GetGraph()
	plan, err := s.encodePlan()
	if err != nil {
		return err
	}
	if graph.Plan, err = pack.Bytes(s.ctx, "plan", plan); err != nil {
		return err
	}
	if message.Files, err = pack.AddAll(s.ctx, s.files); err != nil || !s.shipped {
		return err
	}
	graph.Program, err = pack.AddProgram(s.ctx)
	return err
}

// masterMemory allows for the state of each task.
func masterMemory(graph dag.Graph) int64 {
	const perTask = 512
	memory := int64(budget.MasterMemory)
	for _, stage := range graph.Stages {
		memory += perTask * int64(stage.Tasks)
	}
	return memory
}
