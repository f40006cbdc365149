package localcluster

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/tools/daemon"
)

// setKeys gives top-level keys of a TOML file new values, which are written in
// TOML, and keeps all else.
func setKeys(path string, values map[string]string) error {
	if len(values) == 0 {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for key, value := range values {
		text = withKey(text, key, value)
	}
	return auth.WritePrivate(path, text)
}

// withKey puts a key that is missing first, where no table can claim it.
func withKey(text []byte, key, value string) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if edited, found := daemon.ReplaceKey(text, key, value); found {
		return edited
	}
	return slices.Concat([]byte(key+" = "+value+"\n"), text)
}

func tomlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
