package main

import (
	"bufio"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDFSSaysHowToFindACluster(t *testing.T) {
	c := newCluster(t)
	listener, err := net.Listen("tcp", c.address+":0")
	check(t, err)
	check(t, listener.Close())
	for _, tt := range []struct {
		line   string
		status int
		want   string
	}{
		{"dfs -ls / /again", 1, "sluice cluster start"},
		{"--cluster " + listener.Addr().String() + " dfs -ls / /again", 1, "sluice cluster st"},
		{"dfs -ls / --cluster=s3://bucket", 255, "--cluster"},
	} {
		p := c.start(tt.line, nil)
		p.exits(tt.status)
		if got := p.stderr.String(); !strings.Contains(got, tt.want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: the error is %q, want one line with %q", tt.line, got, tt.want)
		}
	}
	for _, line := range []string{"dfs --help", "help dfs"} {
		if got := c.output(line); !strings.Contains(got, "[-mkdir [-p] <path> ...]") {
			t.Errorf("%s printed %q", line, got)
		}
	}
}

func TestDFSPutShowsProgressAndCleansUpAfterCtrlC(t *testing.T) {
	c := startCluster(t, "--nodes 1")
	check(t, unix.Mkfifo(c.path("pipe"), 0o600))
	feed, err := os.OpenFile(c.path("pipe"), os.O_RDWR, 0)
	check(t, err)
	_, err = feed.WriteString("the start of something that never ends")
	check(t, err)

	// onTerminal sets the environment, so the cluster is named outright.
	p, screen := c.onTerminal("xterm", "dfs -fs "+c.status().URI+" -put pipe /file")
	for shown, lines := "", bufio.NewReader(screen); !strings.Contains(shown, "38 B, "); {
		shown, err = lines.ReadString('\r')
		check(t, err)
	}
	if got := c.output("dfs -ls -C /*file*"); !strings.HasSuffix(got, "._COPYING_\n") || strings.Count(got, "\n") != 1 {
		t.Errorf("during the copy there is %q", got)
	}
	check(t, p.Process.Signal(os.Interrupt))
	p.exits(130)
	if got := c.output("dfs -find / -name *file*"); got != "" {
		t.Errorf("the copy left %q", got)
	}
	check(t, errors.Join(feed.Close(), screen.Close()))
}
