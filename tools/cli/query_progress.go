package cli

import (
	"os"
	"slices"
	"sync"

	"github.com/sluice/sluice/mapreduce"
)

// slowProgress shows one job after another, but only those that take over a second.
type slowProgress struct {
	flags *jobFlags
	name  string

	mu    sync.Mutex
	shown *progress // of the running job, once it is slow
}

// options returns those of all the jobs.
func (s *slowProgress) options() mapreduce.Options {
	options := s.flags.options
	if options.Log = s; !s.flags.quiet {
		options.Progress = s.show
	}
	return options
}

func (s *slowProgress) show(stages []mapreduce.Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown == nil {
		if !slices.ContainsFunc(stages, func(stage mapreduce.Stage) bool { return stage.Seconds > 1 }) {
			return
		}
		s.shown = newProgress(s.flags)
	}
	for _, stage := range stages {
		s.shown.show(s.name+" "+stage.Name, stage)
	}
}

// Write puts what a job has to say above its bars.
func (s *slowProgress) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown != nil && s.shown.terminal != nil {
		return s.shown.terminal.Write(text)
	}
	return os.Stderr.Write(text)
}

// end is called when a job has ended, before anything else is printed.
func (s *slowProgress) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown != nil {
		s.shown.close()
		s.shown = nil
	}
}
