package mapreduce

import (
	"bytes"
	"encoding/gob"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/worker"
)

// encodePlan returns the stages for the master, with a [blueprint] for the workers.
func (s *submission) encodePlan() ([]byte, error) {
	b := blueprint{
		Name: s.job.definition.name, Arguments: s.job.definition.arguments,
		Output: s.survey.output.Name, Replication: s.survey.replication,
		Foreigners: s.survey.foreigners, OutputOn: s.survey.numberOf(s.survey.output.FS), Drafts: s.survey.drafts.Name,
		Maps: s.options.Maps, Reducers: s.options.Reducers, BlockSize: s.options.BlockSize, Compression: s.options.Compression,
		Cluster: s.containers.Whole, Allowance: s.allowance,
		Worker: worker.Share{Arena: s.containers.Arena, SortBuffer: s.containers.SortBuffer, Nodes: s.containers.Nodes},
	}
	var others []string
	for _, other := range b.Foreigners {
		others = append(others, other.URI)
	}
	for _, listing := range s.survey.listings {
		b.Inputs = append(b.Inputs, listing.Manifest(others...))
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(b); err != nil {
		return nil, err
	}
	plan := &protocol.Plan{
		Version: protocol.PlanVersion, FilePrefix: s.planner.job.FilePrefix, Replication: int32(s.survey.replication),
		MaxAttempts: int32(s.options.MaxAttempts), NoSpeculation: s.options.NoSpeculation, Recipe: encoded.Bytes(),
	}
	addStages(plan, s.planner.job.Graph)
	return proto.Marshal(plan)
}

func addStages(plan *protocol.Plan, graph dag.Graph) {
	plan.Nodes = graph.Holders
	for _, stage := range graph.Stages {
		encoded := &protocol.Plan_Stage{Name: stage.Name, Tasks: int32(stage.Tasks)}
		for _, edge := range stage.Inputs {
			encoded.Inputs = append(encoded.Inputs, &protocol.Plan_Edge{From: int32(edge.From), Kind: string(edge.Kind)})
		}
		for task, nodes := range stage.Near {
			holders := &protocol.Plan_Holders{Nodes: nodes}
			if task < len(stage.Blocks) {
				holders.Block = stage.Blocks[task]
			}
			encoded.Near = append(encoded.Near, holders)
		}
		plan.Stages = append(plan.Stages, encoded)
	}
}

func sameStage(sent *protocol.Plan_Stage, planned dag.Stage) bool {
	return sent.Name == planned.Name && int(sent.Tasks) == planned.Tasks &&
		slices.EqualFunc(sent.Inputs, planned.Inputs, func(a *protocol.Plan_Edge, b dag.Edge) bool {
			return int(a.From) == b.From && a.Kind == string(b.Kind)
		})
}
