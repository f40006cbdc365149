package namespace

import (
	"hash/maphash"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace/internal/paged"
)

// State is the namespace.
type State struct {
	contents

	// The rest follows from contents, and Load builds it again. The hashes are
	// seeded so that no choice of names can make them slow. They decide only
	// where things lie in memory, never an answer.
	seed             maphash.Seed
	inodesByName     *paged.Index
	blocksByID       *paged.Index
	callsByKey       *paged.Index
	attributeNumbers map[attributes]uint32
	attributeUsers   paged.Array[uint32] // by number, how many inodes have them
	leases           map[string]map[FileID]struct{}
	savedBySlot      *paged.Index
	snapshottableIn  map[node]int // how many are at or below a directory
	hidden           Counts       // the inodes that are no part of the live tree
	valueBytes       int
	extraBytes       int64
}

// contents is what a snapshot must hold.
type contents struct {
	header
	dirSnapshots
	watermarks  map[uint32]uint64 // by epoch, the first sequence number not given out
	inodes      paged.Pool[inode]
	directories paged.Pool[directory]
	names       paged.Names
	attributes  paged.Pool[attributes]
	blocks      paged.Pool[storedBlock]
	open        map[FileID]lease
	quotas      map[node]account
	retries     retryCache
	values      map[string]string

	salt uint64 // is not stored; see mix
}

type header struct {
	clusterID, superuser string
	epoch                uint32
	lastFile             FileID
	lastGeneration       uint64
}

// New returns a State that awaits [Initialize].
func New() *State {
	s := &State{
		contents:         contents{watermarks: map[uint32]uint64{}, open: map[FileID]lease{}, quotas: map[node]account{}, retries: newRetryCache(), values: map[string]string{}},
		seed:             maphash.MakeSeed(),
		attributeNumbers: map[attributes]uint32{},
		leases:           map[string]map[FileID]struct{}{},
	}
	s.histories, s.tails, s.snapshottableIn = map[node]history{}, map[node][]tail{}, map[node]int{}
	s.salt = maphash.String(s.seed, "")
	s.inodesByName = paged.NewIndex(0, s.hashInode)
	s.blocksByID = paged.NewIndex(0, s.hashBlock)
	s.savedBySlot = paged.NewIndex(0, s.hashSavedBlock)
	s.callsByKey = paged.NewIndex(0, s.hashCall)
	return s
}

// mix hashes a number. Unlike maphash, it is inlined.
func (s *contents) mix(x uint64) uint64 {
	x = (x ^ s.salt) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

// mixRuns gives a run of numbers a run of buckets, so that to go through them in
// order does not miss the cache for each.
func (s *State) mixRuns(x uint64) uint64 { return s.mix(x>>8) + x&0xff }

// ClusterID is empty before [Initialize].
func (s *State) ClusterID() string { return s.clusterID }

// Superuser returns the name that [Initialize] was given.
func (s *State) Superuser() string { return s.superuser }

// Counts takes constant time. Of what only directory snapshots have, it counts the blocks.
func (s *State) Counts() Counts {
	return Counts{
		Files:       int64(s.inodes.Len()-s.directories.Len()) - s.hidden.Files,
		Directories: int64(s.directories.Len()) - s.hidden.Directories,
		Blocks:      int64(s.blocks.Len()),
		OpenFiles:   int64(len(s.open)),
	}
}

// A transaction is one command on its way through the state.
type transaction struct {
	*State
	now       int64
	caller    *Caller
	result    Result
	checkOnly bool
	proceeded bool

	resized    node // see proceedToResize
	usedBefore usage
}

// proceed parts a command's checks from its changes. If it returns false, the
// command must return at once.
func (t *transaction) proceed() bool {
	t.proceeded = true
	return !t.checkOnly
}

// decline answers false, which HDFS does not count as an error.
func (t *transaction) decline() error {
	t.result.OK = false
	return nil
}

// Apply runs an entry. An error is an [*Error], and means that nothing changed.
func (s *State) Apply(e *Entry) (Result, error) {
	r, _, err := s.run(e, false)
	return r, err
}

// Precheck only reads. If Apply would now fail or change nothing, it gives that
// answer with settled true, and the entry need not be logged.
func (s *State) Precheck(e *Entry) (r Result, settled bool, err error) {
	r, changes, err := s.run(e, true)
	if changes {
		return Result{}, false, nil
	}
	return r, true, err
}

func (s *State) run(e *Entry, checkOnly bool) (r Result, changes bool, err error) {
	if _, first := e.Command.(*Initialize); !first && s.clusterID == "" {
		return Result{}, false, errUninitialized()
	}
	if err := checkTime(e.Time); err != nil {
		return Result{}, false, err
	}
	if err := checkLabel("user name", e.Caller.User, e.Caller.Superuser); err != nil {
		return Result{}, false, err
	}
	t := &transaction{State: s, now: e.Time, caller: &e.Caller, checkOnly: checkOnly, result: Result{OK: true}}
	repeated := false
	if e.RunsOnce() {
		repeated, err = t.repeat(e)
	}
	if !repeated {
		err = e.Command.run(t)
	}
	if err != nil {
		return Result{}, false, err
	}
	if t.proceeded && !checkOnly {
		t.chargeResize()
		if _, newLeader := e.Command.(*StartEpoch); newLeader && !e.version1 {
			s.retries.restart(e.Time)
		}
		s.expireCalls(e.Time)
		if e.RunsOnce() {
			s.rememberCall(call{key: e.Retry, time: packInt48(e.Time), file: packInt48(int64(t.result.Status.ID))})
		}
	}
	return t.result, t.proceeded, nil
}

func errUninitialized() error { return ErrRefused.with("The namespace has not been initialized") }

func (c *Initialize) run(t *transaction) error {
	if t.clusterID != "" {
		return ErrExists.with("The namespace already belongs to cluster %s", t.clusterID)
	}
	if err := checkLabel("cluster ID", c.ClusterID, false); err != nil {
		return err
	}
	if err := checkLabel("superuser's name", c.Superuser, false); err != nil {
		return err
	}
	if t.proceed() {
		t.clusterID, t.superuser = c.ClusterID, c.Superuser
		t.newInode("", isDirectory|0o755, attributes{owner: c.Superuser, group: "supergroup"})
	}
	return nil
}

func (c *StartEpoch) run(t *transaction) error {
	if c.Epoch < 1 || c.Epoch > block.MaxEpoch {
		return ErrInvalid.with("Epoch %d is not between 1 and %d", c.Epoch, block.MaxEpoch)
	}
	if _, used := t.watermarks[c.Epoch]; used {
		return ErrExists.with("Epoch %d has been used", c.Epoch)
	}
	if t.proceed() {
		t.epoch, t.watermarks[c.Epoch] = c.Epoch, 0
	}
	return nil
}
