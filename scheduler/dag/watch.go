package dag

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// TickEvery is how often a job on a cluster needs [Job.Tick].
const TickEvery = 50 * time.Millisecond

const (
	// A worker speaks four times a second, even while its assignment is on its way.
	// After silence it is doubted, and after deadSilence given up.
	silence     = 3 * time.Second
	deadSilence = time.Minute

	// The workers are looked over at each tick, or after this long for each of them if
	// that is longer, up to a second. So thousands take no more of the caller's time.
	watchPause = 40 * time.Microsecond

	startLimit = 5 * time.Minute // its node may have much to download
	exitWait   = 2 * time.Second // for the reason why a worker was cut off
	cancelWait = 3 * time.Second
	linger     = time.Second // of an idle worker that a later stage could use

	// An attempt that was running when a node was lost, and then stalls, probably
	// waits for that node, as it would for as long as the suspicion lasts.
	stall     = 3 * time.Second
	suspicion = time.Minute

	// No attempt is a straggler sooner: a loaded machine delays any by as much.
	minStraggle = 3 * time.Second
	// With no other task to go by, only a long halt makes one.
	loneStall = 30 * time.Second
)

var (
	errCutOff  = errors.New("its worker's connection broke")
	errSilent  = errors.New("its worker is silent")
	errStalled = errors.New("it has made no progress since a node was lost")
)

// Tick does what depends on time alone.
func (j *Job) Tick() {
	if j.Done() {
		return
	}
	if j.declined = 0; j.now >= j.nextWatch {
		j.nextWatch = j.now + min(time.Duration(len(j.roster))*watchPause, time.Second)
		j.watchWorkers()
	}
	j.watchStarts()
	j.releaseIdle()
}

func (j *Job) watchWorkers() {
	j.late = 0
	for _, n := range j.live {
		n.quiet = false
	}
	needed, backups := waiting(j.ready) > 0, 0
	for _, w := range j.roster {
		if a := w.attempt; a != nil && (a.wantsBackup || a.twin != nil && a.Number < a.twin.Number) {
			backups++
		}
	}
	for _, w := range slices.Clone(j.roster) {
		switch a, waited := w.attempt, j.now-w.since; {
		case !w.ready:
			j.watchStart(w, needed)
		case a == nil:
		case w.cutOff:
			if waited >= exitWait {
				j.dismiss(w, errCutOff)
			}
		case a.void:
			if waited >= cancelWait {
				j.notice("worker %s on node %s does not answer, and is released", w.id, w.node.ID)
				j.dismiss(w, nil)
			}
		default:
			// Slow attempts are raced only with workers to spare, and few at a time.
			if j.watchAttempt(a, !needed && backups <= j.busy/10) {
				backups++
			}
		}
	}
}

func (j *Job) watchStart(w *worker, needed bool) {
	switch waited := j.now - w.since; {
	case waited < silence:
	case !needed:
		j.release(w)
	case waited >= startLimit:
		j.Died(w.id, fmt.Errorf("it was not ready after %v", startLimit))
	default:
		w.node.quiet = true
		j.late++
	}
}

// watchAttempt reports whether it has asked for a speculative attempt.
func (j *Job) watchAttempt(a *attempt, mayRace bool) bool {
	w := a.worker
	silent := j.now-w.heard >= silence
	w.node.quiet = w.node.quiet || silent
	switch {
	case j.now-w.heard >= deadSilence:
		j.Died(w.id, fmt.Errorf("its worker was silent for %v", deadSilence))
	case silent && (a.early || a.twin != nil && j.now-a.twin.worker.heard >= silence):
		j.interrupt(a, errSilent)
	case a.early:
	case j.now < a.suspectUntil && j.now-a.advanced >= stall:
		j.interrupt(a, errStalled)
	case !j.options.Speculate || a.twin != nil:
	case !a.stage.ready || !silent && !j.straggles(a):
		a.forgoBackup()
	case !a.wantsBackup && (silent || mayRace):
		a.wantsBackup = true
		j.urge(a, backupWait)
		return true
	}
	return false
}

// straggles reports whether a new attempt would finish well before this one.
func (j *Job) straggles(a *attempt) bool {
	elapsed, stalled, usual := j.now-a.began, j.now-a.advanced, a.stage.usual()
	switch {
	case elapsed < max(minStraggle, usual) || a.task().speculated:
		return false
	case a.stage.successes == 0:
		return a.fraction > 0 && a.fraction < 1 && stalled > max(loneStall, 10*(elapsed-stalled))
	}
	// What has stood still may well do so for as long again.
	remaining := stalled.Seconds()
	if a.fraction > 0 {
		remaining = max(remaining, elapsed.Seconds()*(1-a.fraction)/a.fraction)
	}
	return remaining > (2*usual + minStraggle).Seconds()
}

// releaseIdle lets go of the workers that no task will want soon.
func (j *Job) releaseIdle() {
	if len(j.idle) == 0 {
		return
	}
	needed, future := waiting(j.ready) > 0, 0
	for _, s := range j.stages {
		if s.active {
			future += s.Tasks - s.held - s.running
		}
	}
	for _, w := range slices.Clone(j.idle) {
		lingered := j.now-w.since >= linger
		if !needed && (lingered || len(j.idle) > future) || lingered && w.node.avoided && j.hasTrustedWorker() {
			j.release(w)
		}
	}
}
