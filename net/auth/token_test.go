package auth

import (
	"bytes"
	"testing"
	"time"

	"github.com/sluice/sluice/net/hadoop"
)

func TestBlockTokens(t *testing.T) {
	key, now := newAuthority(t).BlockKey(), time.Now()
	token := key.Issue("ann", 7, Read, now)
	expect(t, key.Check(token, 7, Read, now.Add(BlockTokenLifetime-time.Second)))
	expect(t, key.Check(key.Issue("ann", 7, Read|Write, now), 7, Write, now))

	expect(t, key.Check(token, 7, Read, now.Add(BlockTokenLifetime)), "expired")
	expect(t, key.Check(token, 8, Read, now), "for block 7, not 8")
	expect(t, key.Check(token, 7, Write, now), "allows reading, not writing")
	expect(t, key.Check(token, 7, Read|Write, now), "not reading and writing")
	expect(t, key.Check(hadoop.Token{}, 7, Read, now), "no block token")
	expect(t, key.Check(hadoop.Token{Identifier: token.Identifier}, 7, Read, now), "altered")
	expect(t, newAuthority(t).BlockKey().Check(token, 7, Read, now), "another cluster")
	expect(t, BlockKey(nil).Check(BlockKey(nil).Issue("ann", 7, Read, now), 7, Read, now), "joined")

	user, block, password, err := key.Lookup(token.Identifier, now)
	if user != "ann" || block != 7 || !bytes.Equal(password, token.Password) || err != nil {
		t.Fatalf("Lookup gave %q, block %d, %v, or the wrong password", user, block, err)
	}
	_, _, _, err = key.Lookup(token.Identifier, now.Add(BlockTokenLifetime))
	expect(t, err, "expired")
}

func TestLimitsOfBlockTokens(t *testing.T) {
	key, now := newAuthority(t).BlockKey(), time.Now()
	for _, limit := range []int64{0, 100, 1 << 40, NoLimit} {
		token := key.IssueRead("ann", 7, limit, now)
		expect(t, key.Check(token, 7, Read, now))
		expect(t, key.Check(token, 7, Write, now), "not writing")
		if user, got := UserOfBlockToken(token.Identifier), LimitOfBlockToken(token.Identifier); user != "ann" || got != limit {
			t.Errorf("ann's token for %d bytes is %q's, for %d", limit, user, got)
		}
	}
	const version1 = "\x01\x01\x00\x00\x00\x00\x00\x36\xee\x80\x00\x00\x00\x00\x00\x00\x00\x07ann"
	if got := key.Issue("ann", 7, Read, time.UnixMilli(0)).Identifier; string(got) != version1 {
		t.Errorf("a token without a limit is %q", got)
	}
}

func TestUserTokens(t *testing.T) {
	a := newAuthority(t)
	token, err := hadoop.ParseToken(a.IssueUserToken("Zoë", time.Hour).Encode())
	check(t, err)
	user, password, err := a.LookupUserToken(token.Identifier)
	if user != "Zoë" || !bytes.Equal(password, token.Password) || err != nil {
		t.Fatalf("LookupUserToken gave %q, %v, or the wrong password", user, err)
	}
	if bytes.Equal(password, sign(nil, a.BlockKey(), token.Identifier)) {
		t.Fatal("DataNodes can make users' tokens")
	}
	for want, refused := range map[string]hadoop.Token{
		"expired":         a.IssueUserToken("ann", -time.Second),
		"another cluster": newAuthority(t).IssueUserToken("ann", time.Hour),
		"malformed":       a.BlockKey().Issue("ann", 7, Read, time.Now()),
	} {
		_, _, err := a.LookupUserToken(refused.Identifier)
		expect(t, err, want, "sluice token issue")
	}
}

func TestEveryBitOfATokenCounts(t *testing.T) {
	a, now := newAuthority(t), time.Now()
	works := func(token hadoop.Token) bool {
		_, password, err := a.LookupUserToken(token.Identifier)
		return err == nil && bytes.Equal(password, token.Password) || a.BlockKey().Check(token, 7, Read, now) == nil
	}
	for _, token := range []hadoop.Token{a.IssueUserToken("ann", time.Hour), a.BlockKey().Issue("ann", 7, Read, now), a.BlockKey().IssueRead("ann", 7, 100, now)} {
		for _, field := range [][]byte{token.Identifier, token.Password} {
			for bit := range 8 * len(field) {
				field[bit/8] ^= 1 << (bit % 8)
				if works(token) {
					t.Errorf("%v works with bit %d flipped", token, bit)
				}
				field[bit/8] ^= 1 << (bit % 8)
			}
		}
		if !works(token) {
			t.Errorf("%v does not work unaltered", token)
		}
	}
}

func FuzzBlockToken(f *testing.F) {
	key, now := BlockKey("key"), time.Unix(1e9, 0)
	genuine := key.Issue("ann", 7, Read, now)
	f.Add(genuine.Identifier)
	f.Fuzz(func(t *testing.T, identifier []byte) {
		_, block, _, _ := key.Lookup(identifier, now)
		err := key.Check(hadoop.Token{Identifier: identifier, Password: genuine.Password}, block, Read, now)
		if (err == nil) != bytes.Equal(identifier, genuine.Identifier) {
			t.Fatalf("Check = %v", err)
		}
	})
}

func FuzzUserToken(f *testing.F) {
	a := &Authority{secret: []byte("secret")}
	f.Add(a.IssueUserToken("ann", time.Hour).Identifier)
	f.Fuzz(func(t *testing.T, identifier []byte) {
		if user, _, err := a.LookupUserToken(identifier); err == nil && (user == "" || !bytes.Contains(identifier, []byte(user))) {
			t.Fatalf("found the user %q", user)
		}
	})
}

func BenchmarkIssueBlockToken(b *testing.B) {
	key, now := newAuthority(b).BlockKey(), time.Now()
	b.ReportAllocs()
	for b.Loop() {
		key.Issue("ann", 7, Read, now)
	}
}
