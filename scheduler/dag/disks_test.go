package dag_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/scheduler/dag"
)

func TestAMapTakesTheDiskThatTheFewestRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		disks := rapid.SliceOfN(rapid.Uint8Max(7), 1, 64).Draw(t, "disks")
		job, _ := dag.Start(near(chain(len(disks)), slices.Repeat([][]int32{{0}}, len(disks))...), dag.Options{})
		job.SetNodes([]dag.Node{{ID: "a"}})
		var tasks []int32
		var waiting, readers [8]int
		for task, disk := range disks {
			tasks = append(tasks, int32(task))
			waiting[disk]++
		}
		for i := range rapid.IntRange(1, 16).Draw(t, "workers") {
			worker := fmt.Sprint(i)
			job.AddWorker(worker, "a")
			job.SetDisks(worker, 1, tasks, disks)
			job.SetDisks(worker, 0, tasks, nil)
			job.SetDisks(worker, 0, tasks, disks)
			job.Ready(worker)
		}
		var running []dag.Run
		for !job.Done() {
			for _, action := range job.Decide() {
				run := action.(dag.Run)
				chosen := disks[run.Task]
				for disk := range waiting {
					if waiting[disk] > 0 && readers[disk] < readers[chosen] {
						t.Fatalf("disk %d was chosen, with readers %v and waiting maps %v", chosen, readers, waiting)
					}
				}
				waiting[chosen]--
				readers[chosen]++
				running = append(running, run)
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			job.Succeed(running[i].Worker)
			readers[disks[running[i].Task]]--
			running = slices.Delete(running, i, i+1)
		}
	})
}
