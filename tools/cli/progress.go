package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/sluice/sluice/mapreduce"
)

// progress shows jobs' stages on standard error: as bars on a terminal, and
// elsewhere as a line when a stage finishes, and now and then before that.
type progress struct {
	flags    *jobFlags
	terminal *mpb.Progress
	bars     map[string]*mpb.Bar
	finished map[string]bool
	printed  time.Time
}

func newProgress(flags *jobFlags) *progress {
	p := &progress{flags: flags, bars: map[string]*mpb.Bar{}, finished: map[string]bool{}, printed: time.Now()}
	if !flags.quiet && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	}
	return p
}

// options returns the options of a job whose progress is shown under name.
func (p *progress) options(name string) mapreduce.Options {
	options := p.flags.options
	if !p.flags.quiet {
		options.Progress = func(stages []mapreduce.Stage) {
			for _, stage := range stages {
				p.show(name+" "+stage.Name, stage)
			}
		}
	}
	return options
}

func (p *progress) show(name string, stage mapreduce.Stage) {
	const steps, interval = 1000, 5 * time.Second
	if stage.Seconds == 0 || p.finished[name] {
		return
	}
	finished := stage.Succeeded == stage.Tasks
	p.finished[name] = finished
	switch {
	case p.terminal != nil:
		if p.bars[name] == nil {
			bar, err := p.terminal.Add(steps, mpb.BarStyle().Build(),
				mpb.PrependDecorators(decor.Name(name, decor.WC{W: 18, C: decor.DindentRight})),
				mpb.AppendDecorators(decor.Percentage(decor.WC{W: 5}),
					decor.OnComplete(decor.AverageETA(decor.ET_STYLE_GO, decor.WC{W: 8}), "")))
			if err != nil {
				return // the terminal has gone, and the job goes on without it
			}
			p.bars[name] = bar
		}
		if finished {
			p.bars[name].SetCurrent(steps)
		} else {
			p.bars[name].SetCurrent(min(int64(stage.Progress*steps), steps-1))
		}
	case finished:
		fmt.Fprintf(os.Stderr, "%s: %s done in %.2f s\n", name, plural(int64(stage.Tasks), "task"), stage.Seconds)
	case time.Since(p.printed) >= interval:
		p.printed = time.Now()
		fmt.Fprintf(os.Stderr, "%s: %.0f%% after %.0f s\n", name, 100*stage.Progress, stage.Seconds)
	}
}

func (p *progress) close() {
	if p.terminal != nil {
		for _, bar := range p.bars {
			bar.Abort(false) // which leaves a finished bar alone
		}
		p.terminal.Wait()
	}
}
