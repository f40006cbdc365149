package webhdfs_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/admin"
)

func TestWhoMayAsk(t *testing.T) {
	r := start(t, 1)
	token := r.port.Token("ann")
	entered, _ := r.port.Send("/?token=" + token)
	const ann, refused = `"/user/ann"`, "InvalidToken: "
	for _, tt := range []struct {
		query   string
		headers []string
		status  int
		part    string
	}{
		{"delegation=" + token, nil, 200, ann},
		{"delegation=" + token + "&user.name=root", nil, 200, ann},
		{"delegation=" + token + "&doas=root", nil, 403, "may not act as"},
		{"user.name=root", []string{"Authorization", "Bearer " + token}, 200, ann},
		{"delegation=" + token, []string{"User-Agent", "Mozilla/5.0", "X-Forwarded-For", "192.0.2.1"}, 200, ann},
		{"delegation=" + token[:len(token)-8] + "&user.name=ann", nil, 403, refused},
		{"User.Name=ann", nil, 200, ann},
		{"user.name=hive&doas=ann", nil, 200, ann},
		{"user.name=..", nil, 403, "not a user's name"},
		{"", nil, 401, "Say who you are"},
		{"token=" + token, nil, 401, "Say who you are"},
		{"", []string{"Cookie", entered.Cookies()[0].String()}, 401, "Say who you are"},
		{"user.name=ann", []string{"User-Agent", "Mozilla/5.0"}, 403, "a browser may not"},
		{"user.name=ann", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 403, "a browser may not"},
		{"user.name=ann", []string{"Origin", r.port.URL}, 403, "a browser may not"},
		{"user.name=ann", []string{"Origin", "http://example.com"}, 403, "Another site's page"},
		{"user.name=ann", []string{"X-Forwarded-For", "192.0.2.1"}, 403, "through a proxy"},
	} {
		a := r.send("GET /?op=GETHOMEDIRECTORY&"+tt.query, nil, tt.headers...)
		if r.expect(tt.query+strings.Join(tt.headers, " "), a, tt.status, tt.part); strings.Contains(a.body, token[:40]) {
			t.Errorf("%s repeats the token", a.body)
		}
	}
}

func TestANameMustBeThatOfTheSocketsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("running curl as another user needs root")
	}
	r := start(t, 1)
	for name, want := range map[string]string{"54321": `"/user/54321"`, "root": "may not act as", "54321&doas=root": "may not act as"} {
		command := r.curl(r.address("/?op=GETHOMEDIRECTORY&user.name=" + name))
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("as %s: %s %v", name, output, err)
		}
	}
}

func TestARedirectGrantsOneThingWhileItsTokenHolds(t *testing.T) {
	r := start(t, 1)
	token := r.port.Token("ann")
	r.play([]step{{"PUT ~/f?op=CREATE", "text", 201, ""}})
	open, create := r.locate("GET ~/f?op=OPEN&delegation="+token), r.locate("PUT ~/g?op=CREATE")
	if strings.Contains(open, token[:40]) {
		t.Errorf("%s holds the token", open)
	}
	dataNode, nameNode := "http://"+r.parse(open).Host, r.port.URL
	change := func(line string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(line) }
	for _, s := range []step{
		{open, "", 200, "text"},
		{change(open, "/f?", "/g?"), "", 403, "another path or operation"},
		{change(open, "GET ", "POST ", "op=OPEN", "op=APPEND"), "", 403, "another path or operation"},
		{change(create, dataNode, nameNode, "op=CREATE", "op=MKDIRS"), "", 400, "does not serve MKDIRS"},
		{create, "", 201, ""},
		{change(create, "PUT ", "POST ", "op=CREATE", "op=APPEND"), "more", 200, ""},
		{"GET " + dataNode + "/webhdfs/v1/user/ann/g?op=OPEN&delegation=" + token, "", 200, "more"},
		{"GET " + dataNode + "/webhdfs/v1/user/ann/g?op=OPEN&user.name=ann", "", 403, "only a NameNode"},
		{"GET " + dataNode + "/webhdfs/v1/?op=LISTSTATUS&delegation=" + token, "", 400, "ask a NameNode"},

		{"GET /?op=GETDELEGATIONTOKEN&user.name=ann", "", 200, `{"Token":null}`},
		{"PUT /?op=RENEWDELEGATIONTOKEN&user.name=ann&token=" + token, "", 200, `{"long":1`},
		{"PUT /?op=CANCELDELEGATIONTOKEN&user.name=ann&token=" + token, "", 200, ""},
		{open, "", 403, "has been revoked"},
		{"GET /?op=GETHOMEDIRECTORY&delegation=" + token, "", 403, "has been revoked"},
	} {
		r.expect(s.line, r.send(s.line, strings.NewReader(s.body)), s.status, s.part)
	}
}

func TestANameOutlivesTheRevocationOfItsRedirects(t *testing.T) {
	r := start(t, 1)
	r.play([]step{{"PUT ~/f?op=CREATE", "text", 201, ""}})
	earlier := r.locate("GET ~/f?op=OPEN")
	operator := r.super.Extension(admin.Protocol)
	defer func() { _ = operator.Close() }()
	r.check(operator.Call(t.Context(), admin.RevokeTokens, &admin.RevokeTokensRequest{User: "ann"}, new(admin.TokenList)))
	r.expect(earlier, r.send(earlier, nil), 403, "revoked")
	time.Sleep(time.Millisecond) // a revocation covers all of its millisecond
	r.play([]step{{"GET ~/f?op=OPEN", "", 200, "text"}})
}
