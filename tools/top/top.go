// Package top shows a cluster's disks, links, hot files and jobs on a terminal.
//
// Whatever the cluster sends is shown as text: no name can steer the terminal, or
// make a line wider than it. The live view outlasts any loss of the NameNode.
package top

import (
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/monitor"
)

const (
	// Samples come once a second, at any moment of it.
	refreshEvery = time.Second / 2

	// firstRates is how long a new node, or a new leader, takes to have rates.
	firstRates = 3 * time.Second
)

// A Source asks the cluster for a view, with or without its disks' heat.
type Source func(ctx context.Context, heat bool) (*monitor.View, error)

// Once returns a view. If a live node has no rates yet, it waits a little for them.
func Once(ctx context.Context, source Source) (*monitor.View, error) {
	var deadline time.Time
	for {
		view, err := source(ctx, false)
		if err != nil {
			return nil, err
		}
		if deadline.IsZero() { // the first call may have waited for an election
			deadline = time.Now().Add(firstRates)
		}
		lacking := !slices.ContainsFunc(view.Nodes, func(n monitor.Node) bool { return n.Measured }) ||
			slices.ContainsFunc(view.Nodes, func(n monitor.Node) bool { return n.Live && !n.Measured })
		if !lacking || time.Now().After(deadline) {
			return view, nil
		}
		if !clock.Sleep(ctx, refreshEvery/2) {
			return nil, context.Cause(ctx)
		}
	}
}

// Print writes all of a view as plain text. A width of zero cuts nothing short.
func Print(w io.Writer, view *monitor.View, width int) {
	if width == 0 {
		width = math.MaxInt32
	}
	lines := heading(view, width, math.MaxInt)
	for _, t := range tables(view, true) {
		if len(t.rows) > 0 {
			lines = append(append(lines, ""), t.render(width, 0, len(t.rows))...)
		}
	}
	for _, line := range lines {
		_, _ = io.WriteString(w, strings.TrimRight(ansi.Strip(line), " ")+"\n") // the caller's writer keeps its errors
	}
}

// Run shows the live view until the user quits or ctx ends. It fails, before it
// takes over the terminal, if the source's first answer is an error.
func Run(ctx context.Context, source Source, terminal io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	view, err := source(ctx, false)
	if err != nil {
		return err
	}
	now := time.Now()
	s := screen{ask: func(heat bool) (*monitor.View, error) { return source(ctx, heat) }, view: view, answered: now, now: now, focus: overview}
	_, err = tea.NewProgram(s, tea.WithContext(ctx), tea.WithOutput(terminal), tea.WithoutSignalHandler(), tea.WithFPS(20)).Run()
	if ctx.Err() != nil {
		return nil // a signal is one more way to quit
	}
	return err
}
