package nnbench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/clustertest"
)

func TestRun(t *testing.T) {
	client := clustertest.Start(t, clustertest.Options{Nodes: 1}).Client()
	wantEmpty := func(t *testing.T, dir string) {
		t.Helper()
		for info, err := range client.List(t.Context(), dir) {
			t.Errorf("%s holds %v, %v", dir, info, err)
		}
	}
	for want, options := range map[string]Options{
		"create 1001, stat 1001, rename 1001, delete 1001, write 9, read 9": {Threads: 64, Files: 1001, SmallFiles: 9, SmallSize: 4096},
		"write 3, read 3": {Threads: 1, SmallFiles: 3, SmallSize: 1},
	} {
		result, err := Run(t.Context(), client, options)
		var phases []string
		for _, p := range result.Phases {
			phases = append(phases, fmt.Sprintf("%s %.0f", p.Name, p.PerSecond*p.Seconds))
		}
		if got := strings.Join(phases, ", "); got != want || err != nil {
			t.Errorf("Run = %s, %v; want %s", got, err, want)
		}
		wantEmpty(t, client.HomeDir())
	}

	t.Run("an interrupted run leaves nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ctx.Err() == nil {
				if s, _ := client.Summary(ctx, "/interrupted"); s.Files > 0 {
					return
				}
				time.Sleep(time.Millisecond)
			}
		}()
		if _, err := Run(ctx, client, Options{Dir: "/interrupted", Threads: 16, Files: 200_000}); !errors.Is(err, context.Canceled) {
			t.Errorf("Run = %v", err)
		}
		wantEmpty(t, "/interrupted")
	})
}
