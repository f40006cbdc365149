package namenode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// The log has a record for each token that the cluster has issued, under its ID.
// A token that was made offline has none, so revoking all of a user's also leaves
// a record under the user's name, which refuses those that are older. One under
// voidKey refuses every older token.
const (
	tokenPrefix  = "tokens/"
	userPrefix   = "user/"
	voidKey      = "void"
	tokenVersion = 1

	// maxTokens leaves most of the log's records to jobs, and lets all be listed in one reply.
	maxTokens = 20_000

	// tokenAfterlife is how long a record outlasts its token, for a member whose clock lags.
	tokenAfterlife = time.Minute
)

// tokenBook holds those records decoded, as each call with a token consults them.
type tokenBook struct {
	changing sync.Mutex // is held from reading a record to writing it
	loaded   sync.Once
	records  sync.Map // from key to *admin.TokenRecord, which is never changed
	count    atomic.Int64
}

func (n *NameNode) tokenRecords() *sync.Map {
	n.tokens.loaded.Do(func() {
		for key, value := range n.Records(tokenPrefix) {
			record := new(admin.TokenRecord)
			if err := proto.Unmarshal(value, record); err != nil || record.Version != tokenVersion {
				n.log.Warn("a token is refused, as this version cannot read its record", "key", key)
				record = newCutOff()
			}
			n.tokens.records.Store(strings.TrimPrefix(key, tokenPrefix), record)
			n.tokens.count.Add(1)
		}
	})
	return &n.tokens.records
}

// tokenRecord returns nil if there is none.
func (n *NameNode) tokenRecord(key string) *admin.TokenRecord {
	value, _ := n.tokenRecords().Load(key)
	record, _ := value.(*admin.TokenRecord)
	return record
}

func (n *NameNode) allTokenRecords() map[string]*admin.TokenRecord {
	all := map[string]*admin.TokenRecord{}
	for key, record := range n.tokenRecords().Range {
		all[key.(string)] = record.(*admin.TokenRecord)
	}
	return all
}

// putTokenRecord needs n.tokens.changing.
func (n *NameNode) putTokenRecord(key string, record *admin.TokenRecord) error {
	records := n.tokenRecords()
	record.Version = tokenVersion
	value, err := proto.Marshal(record)
	if err == nil {
		err = n.PutRecord(tokenPrefix+key, value)
	}
	if err != nil {
		return err
	}
	if _, replaced := records.Swap(key, record); !replaced {
		n.tokens.count.Add(1)
	}
	return nil
}

// recordNewToken returns the answer to whoever asked for it.
func (n *NameNode) recordNewToken(record *admin.TokenRecord, secret string) (*admin.IssuedToken, error) {
	n.tokens.changing.Lock()
	defer n.tokens.changing.Unlock()
	if n.tokenRecords(); n.tokens.count.Load() >= maxTokens {
		return nil, hadoop.Errorf(hadoop.IOException, "the cluster has %d tokens that have not expired, which is the limit; issue them with a shorter --lifetime", maxTokens)
	}
	clients, _ := n.memberAddresses()
	return &admin.IssuedToken{Id: record.Id, Secret: secret, NameNodes: clients}, n.putTokenRecord(record.Id, record)
}

func tokenLifetime(milliseconds int64) (time.Duration, error) {
	if milliseconds <= 0 || milliseconds > admin.MaxTokenLifetime.Milliseconds() {
		return 0, hadoop.Errorf(hadoop.IllegalArgument, "a token's lifetime must be from 1ms to %dd", admin.MaxTokenLifetime/(24*time.Hour))
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func (n *NameNode) serveTokens(s *hadoop.Server) {
	handleOperator(n, s, admin.Invite, n.invite)
	handleOperator(n, s, admin.IssueToken, n.issueToken)
	handleOperator(n, s, admin.ListTokens, n.listTokens)
	handleOperator(n, s, admin.RevokeTokens, n.revokeTokens)
	hadoop.Handle(s, admin.EnrolProtocol, admin.Enrol, n.enrol)
	hadoop.Handle(s, hadooppb.NameNodeProtocol, "renewDelegationToken", n.renewDelegationToken)
	hadoop.Handle(s, hadooppb.NameNodeProtocol, "cancelDelegationToken", n.cancelDelegationToken)
}

// checkToken is asked before each call that comes with a token of any kind.
func (n *NameNode) checkToken(identifier, protocol []byte) error {
	if _, joining := auth.InvitationOf(identifier); joining && string(protocol) != admin.EnrolProtocol {
		return hadoop.Errorf(hadoop.AccessDenied, "a join token serves only 'sluice cluster join'; a user needs one from 'sluice token issue USER'")
	}
	if token, ok := auth.DescribeToken(identifier); ok && n.isRevoked(token) {
		return fmt.Errorf("the token %s has been revoked; ask for another from 'sluice token issue USER'", token.ID)
	}
	return n.checkJobToken(identifier)
}

func (n *NameNode) isRevoked(token auth.UserToken) bool {
	if record := n.tokenRecord(token.ID); record != nil {
		return n.refuses(record)
	}
	return n.cutOff(userPrefix+token.User, token.Issued.UnixMilli()) || n.cutOff(voidKey, token.Issued.UnixMilli())
}

func (n *NameNode) refuses(record *admin.TokenRecord) bool {
	return record.Revoked || n.cutOff(voidKey, record.IssuedUnixMs)
}

// cutOff reports whether a key holds a [newCutOff] that was made after a token.
func (n *NameNode) cutOff(key string, issued int64) bool {
	record := n.tokenRecord(key)
	return record != nil && issued <= record.IssuedUnixMs
}

// newCutOff returns a record that outlasts every token that exists.
func newCutOff() *admin.TokenRecord {
	now := time.Now()
	return &admin.TokenRecord{Version: tokenVersion, Revoked: true, IssuedUnixMs: now.UnixMilli(), ExpiryUnixMs: now.Add(admin.MaxTokenLifetime).UnixMilli()}
}

// voidTokens returns a record that revokes all users' and join tokens so far. It
// is for a restored log, which does not know what was revoked or used later, and
// must be there before the NameNode serves.
func voidTokens() (key string, value []byte) {
	value, _ = proto.Marshal(newCutOff()) // numbers cannot fail
	return tokenPrefix + voidKey, value
}

func recordOf(token auth.UserToken) *admin.TokenRecord {
	return &admin.TokenRecord{Id: token.ID, User: token.User, IssuedUnixMs: token.Issued.UnixMilli(), ExpiryUnixMs: token.Expiry.UnixMilli()}
}

func (n *NameNode) issueToken(_ context.Context, r *admin.IssueTokenRequest) (*admin.IssuedToken, error) {
	lifetime, err := tokenLifetime(r.LifetimeMs)
	if err = cmp.Or(err, auth.CheckUserName(r.User)); err != nil {
		return nil, err
	}
	token := n.options.Authority.IssueUserToken(r.User, lifetime)
	described, _ := auth.DescribeToken(token.Identifier)
	n.log.Info("issuing a token", "id", described.ID, "user", r.User, "lifetime", lifetime)
	return n.recordNewToken(recordOf(described), token.Encode())
}

func (n *NameNode) listTokens(context.Context, *admin.Empty) (*admin.TokenList, error) {
	tokens := slices.DeleteFunc(slices.Collect(maps.Values(n.allTokenRecords())), func(record *admin.TokenRecord) bool {
		return record.Id == "" || record.ExpiryUnixMs <= time.Now().UnixMilli() || n.cutOff(voidKey, record.IssuedUnixMs)
	})
	slices.SortFunc(tokens, func(a, b *admin.TokenRecord) int {
		return cmp.Or(cmp.Compare(a.IssuedUnixMs, b.IssuedUnixMs), cmp.Compare(a.Id, b.Id))
	})
	return &admin.TokenList{Tokens: tokens}, nil
}

func (n *NameNode) revokeTokens(ctx context.Context, r *admin.RevokeTokensRequest) (*admin.TokenList, error) {
	n.tokens.changing.Lock()
	defer n.tokens.changing.Unlock()
	list, _ := n.listTokens(ctx, nil)
	list.Tokens = slices.DeleteFunc(list.Tokens, func(record *admin.TokenRecord) bool {
		return record.Id != r.Id && (r.User == "" || record.User != r.User)
	})
	if r.User != "" {
		if err := n.putTokenRecord(userPrefix+r.User, newCutOff()); err != nil {
			return nil, err
		}
	} else if len(list.Tokens) == 0 {
		return nil, hadoop.Errorf(hadoop.FileNotFound, "there is no token %.40q; see 'sluice token list', or revoke one that was issued offline with --user", r.Id)
	}
	for _, record := range list.Tokens {
		if err := n.revoke(record); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// revoke needs n.tokens.changing.
func (n *NameNode) revoke(record *admin.TokenRecord) error {
	if record.Revoked {
		return nil
	}
	record = proto.CloneOf(record)
	record.Revoked = true
	n.log.Info("revoking a token", "id", record.Id, "user", record.User)
	return n.putTokenRecord(record.Id, record)
}

// forgetTokens deletes the records of tokens that have expired.
func (n *NameNode) forgetTokens(ctx context.Context) {
	for clock.Sleep(ctx, tokenAfterlife) {
		n.forgetTokensBefore(time.Now().Add(-tokenAfterlife))
	}
}

func (n *NameNode) forgetTokensBefore(limit time.Time) {
	n.tokens.changing.Lock()
	defer n.tokens.changing.Unlock()
	for key, record := range n.allTokenRecords() {
		if record.ExpiryUnixMs < limit.UnixMilli() && n.PutRecord(tokenPrefix+key, nil) == nil {
			n.tokens.records.Delete(key)
			n.tokens.count.Add(-1)
		}
	}
}
