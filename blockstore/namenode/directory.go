package namenode

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
	"github.com/sluice/sluice/blockstore/namespace"
)

// What a NameNode's directory holds, besides Raft's snapshots.
const (
	versionFile = "VERSION"
	logDir      = "log"
	voteFile    = "vote.json"
	cardFile    = "member.json"
	rosterFile  = "datanodes.json" // in older directories only

	versionLine = "sluice namenode 1"
)

// Format makes a new, empty cluster in dir, which must be empty or absent.
func Format(dir, superuser string) error {
	cluster := uuid.NewString()
	first := namespace.Entry{Time: time.Now().UnixMilli(), Caller: system, Command: &namespace.Initialize{ClusterID: cluster, Superuser: superuser}}
	command, err := first.AppendBinary(nil)
	if err == nil {
		_, err = namespace.New().Apply(&first)
	}
	if err != nil {
		return fmt.Errorf("format the NameNode directory %s: %w", dir, err)
	}
	return format(dir, newCard(cluster), func(log *raftlog.Log, _ raft.Configuration) error {
		return log.StoreLog(&raft.Log{Index: 2, Term: 1, Type: raft.LogCommand, Data: command})
	})
}

// FormatMember makes an empty member with a new ID in dir, which must be empty or
// absent. Run with [Options.Peers], it joins their cluster.
func FormatMember(dir string) error { return format(dir, newCard(""), nil) }

// FormatFrom makes dir the only member of a cluster with the given
// namespace. Its ID is new, so the cluster's former members have no say in it.
func FormatFrom(dir string, state *namespace.State) error {
	return format(dir, newCard(state.ClusterID()), func(log *raftlog.Log, members raft.Configuration) error {
		snapshots, err := raft.NewFileSnapshotStore(dir, keptSnapshots, io.Discard)
		if err != nil {
			return err
		}
		_, transport := raft.NewInmemTransport("") // only to spell addresses
		sink, err := snapshots.Create(raft.SnapshotVersionMax, 2, 1, members, 1, transport)
		if err != nil {
			return err
		}
		if _, err := state.Snapshot().WriteTo(sink); err != nil {
			return errors.Join(err, sink.Cancel())
		}
		// Without its first entry the log cannot pass for the whole history, so
		// new members are sent the snapshot.
		return errors.Join(sink.Close(), log.Reset([]*raft.Log{{Index: 2, Term: 1, Type: raft.LogNoop}}))
	})
}

// format leaves the log empty if fill is nil, and otherwise gives fill one that
// names the member as its only voter.
func format(dir string, self card, fill func(*raftlog.Log, raft.Configuration) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("format the NameNode directory %s: %w", dir, err)
		}
	}()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := lockDirectory(dir)
	if err != nil {
		return err
	}
	defer func() { _ = unlockDirectory(lock) }()
	if names, _ := lock.Readdirnames(1); len(names) > 0 {
		return errors.New("it is not empty; choose another, or remove it to give up the files it names")
	}
	if err := errors.Join(lock.Chmod(0o700), os.Mkdir(filepath.Join(dir, logDir), 0o700)); err != nil {
		return err
	}
	if fill != nil {
		if err := bootstrap(dir, self.ID, fill); err != nil {
			return err
		}
	}
	if err := self.write(dir); err != nil {
		return err
	}
	// It comes last, so that an interrupted format is never opened.
	if err := raftlog.WriteFile(filepath.Join(dir, versionFile), []byte(versionLine+"\n")); err != nil {
		return err
	}
	return direct.SyncDir(filepath.Dir(filepath.Clean(dir)))
}

func bootstrap(dir, id string, fill func(*raftlog.Log, raft.Configuration) error) error {
	log, err := raftlog.Open(filepath.Join(dir, logDir))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	vote, err := raftlog.OpenStable(filepath.Join(dir, voteFile))
	if err != nil {
		return err
	}
	voters := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: raft.ServerAddress(id)}}}
	if err := raft.BootstrapCluster(raftConfig(id, nil), log, vote, raft.NewDiscardSnapshotStore(), nil, voters); err != nil {
		return err
	}
	return fill(log, voters)
}

// lockDirectory keeps other processes out until [unlockDirectory].
func lockDirectory(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.New("another NameNode is using it; stop that one first")
	}
	return nil, err
}

// unlockDirectory does more than close, as a child that is being started shares
// the descriptor for a moment.
func unlockDirectory(lock *os.File) error {
	return errors.Join(unix.Flock(int(lock.Fd()), unix.LOCK_UN), lock.Close())
}

func checkVersion(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, versionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it has no %s file, and starting never formats; check the path, or create a new cluster", versionFile)
	}
	if line := strings.TrimSpace(string(content)); err == nil && line != versionLine {
		return fmt.Errorf("its format is %.40q, and this sluice reads only %q; use the version that wrote it", line, versionLine)
	}
	return err
}
