package blockstore_test

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/sluice/sluice/blockstore"
)

func TestAProfileServesOnlyItsOwnCluster(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	t.Setenv("SLUICE_HOME", home)
	t.Setenv("SLUICE_TOKEN_FILE", "")
	if _, err := blockstore.OptionsFor(""); !errors.Is(err, blockstore.ErrNoProfile) {
		t.Fatalf("got %v, want ErrNoProfile", err)
	}
	own := blockstore.Options{
		NameNode: "hdfs://own:8020", TokenFile: "token", CAFile: "/etc/ca.pem", Replication: 2,
		PlaintextNetworks: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")},
	}
	check(t, blockstore.SaveProfile(own))
	own.TokenFile = filepath.Join(home, "token")
	expect := func(nameNode string, want blockstore.Options) {
		t.Helper()
		if got, err := blockstore.OptionsFor(nameNode); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("for %q: got %+v, %v; want %+v", nameNode, got, err, want)
		}
	}
	expect("", own)
	expect("OWN", own)
	expect("own:8021", blockstore.Options{NameNode: "own:8021"})
	expect("hdfs://other", blockstore.Options{NameNode: "hdfs://other"})

	t.Setenv("SLUICE_TOKEN_FILE", "mine")
	own.TokenFile = "mine"
	expect("", own)
	expect("other", blockstore.Options{NameNode: "other", TokenFile: "mine"})
}

func TestABadProfileIsExplained(t *testing.T) {
	t.Setenv("SLUICE_HOME", t.TempDir())
	for text, want := range map[string]string{
		"namenode = 'a'\ntoken = 'secret'":  `line 2: unknown key "token"`,
		"namenode = 'a'\nreplication = 'x'": "line 2",
		"user = 'ann'":                      "hdfs://HOST:PORT",
	} {
		check(t, os.WriteFile(blockstore.ProfilePath(), []byte(text), 0o600))
		expectMentions(t, errorOf(blockstore.LoadProfile()), "profile.toml", want)
	}
}

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		"hdfs://Host:9000/": "host:9000", "host": "host:8020", "[::1]:1": "[::1]:1",
		"": "", "hdfs://": "", "http://host": "", "host:port": "", "host:70000": "", "host/path": "", "ann@host": "", "host?x": "",
	} {
		if got, err := blockstore.Address(text); got != want || (err != nil) != (want == "") {
			t.Errorf("Address(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
