package main

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
)

func (c cluster) read(name string) string {
	c.t.Helper()
	text, err := os.ReadFile(c.path(name))
	check(c.t, err)
	return string(text)
}

func (c cluster) write(name, text string) {
	c.t.Helper()
	check(c.t, os.WriteFile(c.path(name), []byte(text), 0o600))
}

// with returns the cluster as seen by commands that are also changed by adjust.
func (c cluster) with(adjust func(*exec.Cmd)) cluster {
	first := c.adjust
	c.adjust = func(cmd *exec.Cmd) { first(cmd); adjust(cmd) }
	return c
}

func (c cluster) withEnv(variable string) cluster {
	return c.with(func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, variable) })
}

// refuses checks that a command fails with all the words in its error.
func (c cluster) refuses(line string, words ...string) {
	c.t.Helper()
	p := c.start(line, nil)
	p.exits(1)
	for _, word := range words {
		if !strings.Contains(p.stderr.String(), word) {
			c.t.Fatalf("%s failed with %q, which lacks %q", line, &p.stderr, word)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw " + what)
		}
	}
}

func TestConcurrentStartsMakeOneCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var starts []*process
	for range 3 {
		starts = append(starts, c.start("cluster start --nodes 2 --address "+c.address, nil))
	}
	for _, start := range starts {
		start.exits(0)
	}
	if logs := daemonLogs(c.path("home")); strings.Count(logs, "msg=starting") != 3 {
		t.Fatal("more than three daemons were started")
	}
}

func TestAKilledFirstStartCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for _, stage := range []string{"cluster.unfinished/namenode", "cluster/namenode/log", "cluster/datanode-2/log"} {
		c := newCluster(t)
		first := c.start("cluster start --nodes 2 --address "+c.address, nil)
		for deadline := time.Now().Add(time.Minute); len(c.glob("home/"+stage))+len(c.glob("home/cluster/*2/log")) == 0; time.Sleep(200 * time.Microsecond) {
			if time.Now().After(deadline) {
				t.Fatal("never saw " + stage)
			}
		}
		check(t, first.Process.Kill())
		if status := c.up("--nodes 2"); status.URI != "hdfs://"+c.address+":8020" {
			t.Fatalf("after a kill at %s, the cluster moved to %s", stage, status.URI)
		}
		c.output("dfs -touchz file")
		c.holds("home/cluster", "ca.pem", "datanode-1", "datanode-2", "namenode")
		c.output("cluster stop")
	}
}

func TestStartRevivesOnlyWhatIsDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	before := c.up("").daemons()
	check(t, syscall.Kill(before[2].PID, syscall.SIGKILL)) // and do not wait, as a user would not
	for i, after := range c.up("").daemons() {
		if (after.PID != before[i].PID) != (i == 2) || after.Address != before[i].Address || !after.Live && !after.Leader {
			t.Errorf("%+v became %+v", before[i], after)
		}
	}
}

func TestPortsMoveWhenTaken(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--nodes 1")
	const config = "home/cluster/namenode/config.toml"
	c.write(config, "# mine\n"+c.read(config))
	c.kill(c.status().NameNodes...)
	for _, port := range []string{":8020", ":8022"} {
		squatter, err := net.Listen("tcp", c.address+port)
		check(t, err)
		defer func() { _ = squatter.Close() }()
	}
	start := c.start("cluster start", nil)
	start.exits(0)
	if !strings.Contains(start.stderr.String(), ":8020 is in use, so namenode's listen moves to port") || !strings.HasPrefix(c.read(config), "# mine\n") {
		t.Fatalf("start said %q, and left the file\n%s", &start.stderr, c.read(config))
	}
	c.output("dfs -put " + config + " copy") // the profile and the DataNode have followed
}

func TestStalePIDFilesAreNotTrusted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--nodes 1")
	c.kill(c.status().daemons()...)
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	check(t, bystander.Start())
	c.write("home/cluster/namenode/pid", strconv.Itoa(bystander.Process.Pid))

	c.refuses("cluster status", "not running")
	c.output("cluster stop")
	c.up("")
	check(t, bystander.Process.Kill())
	if err := bystander.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the other process ended with %v", err)
	}
}

func TestADaemonRunByHandJoinsAndIsProfiled(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--nodes 1")
	c.kill(c.status().DataNodes...)
	daemon := c.start("datanode --config home/cluster/datanode-1/config.toml --cpu-profile cpu", nil)
	eventually(t, "the node join", func() bool { return c.status().DataNodes[0].Live })
	c.output("cluster stop")
	daemon.exits(0)
	if daemon.stdout.Len() > 0 || !strings.HasSuffix(daemon.stderr.String(), "msg=stopped\n") || c.read("cpu") == "" {
		t.Fatalf("the daemon printed %q, logged %q, or wrote no profile", &daemon.stdout, &daemon.stderr)
	}
}

func TestTokensAndSecrets(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--nodes 2")
	secrets := []string{"PRIVATE KEY"}
	addSecret := func(b []byte) {
		secrets = append(secrets, string(b), hex.EncodeToString(b), base64.RawStdEncoding.EncodeToString(b), fmt.Sprintf("%d", b))
	}
	holder := func(file, flags string) cluster {
		text := c.output("token issue ann " + flags)
		token, err := hadoop.ParseToken(text)
		check(t, err)
		c.write(file, text)
		secrets = append(secrets, strings.TrimSpace(text))
		addSecret(token.Password)
		return c.withEnv("SLUICE_TOKEN_FILE=" + file)
	}
	ann := holder("token", "")
	ann.output("dfs -put home/profile.toml /tmp/anns")
	if owner := ann.output("dfs -stat %u /tmp/anns"); owner != "ann\n" {
		t.Fatalf("the file belongs to %q", owner)
	}
	ann.refuses("dfs -mkdir /closed", "ann")
	holder("expired", "--lifetime 1ms").refuses("dfs -ls /", "expired", "sluice token issue")

	authority, err := auth.LoadAuthority(c.path("home/cluster/namenode"))
	check(t, err)
	addSecret(authority.BlockKey())
	public := c.output("cluster status --json") + c.read("home/profile.toml")
	for _, daemon := range c.status().daemons() {
		line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", daemon.PID))
		check(t, err)
		public += string(line) + c.read("home/cluster/"+daemon.Name+"/config.toml")
	}
	c.output("cluster stop")
	public += daemonLogs(c.path("home"))
	for i, secret := range secrets {
		if strings.Contains(public, secret) {
			t.Errorf("secret %d is in a log, a command line, a configuration or the status", i)
		}
	}
}

func TestClusterOfAnUnprivilegedUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to run commands as other users")
	}
	t.Parallel()
	const ownerID, guestID = 54321, 54322 // not in /etc/passwd
	c := newCluster(t)
	as := func(id uint32) cluster {
		return c.with(func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
		})
	}
	check(t, os.Chmod(filepath.Dir(c.dir), 0o755))
	check(t, os.Chmod(c.dir, 0o755))
	check(t, os.Chown(c.dir, ownerID, ownerID))
	owner, guest := as(ownerID), as(guestID).withEnv("SLUICE_HOME="+c.path("guest"))
	uri := owner.up("--nodes 1").URI
	owner.output("dfs -put home/profile.toml private")
	owner.output("dfs -chmod 600 private")
	owner.withEnv("HADOOP_USER_NAME=ann").output("dfs -touchz /tmp/anns")

	private := uri + "/user/54321/private"
	guest.output("dfs -touchz " + uri + "/tmp/guests")
	guest.refuses("dfs -cat "+private, "denied")
	guest.withEnv("HADOOP_USER_NAME=54321").refuses("dfs -cat "+private, `runs as the user "54322"`, "sluice token issue")
}
