package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/blockstore/vfs"
)

const maxScript = 16 << 20

// A script is statements from the command line, or else the name of their file.
type script struct{ text, file string }

// read takes a plain path for a local one, as Hive and Pig do.
func (s script) read(ctx context.Context, resolver *vfs.Resolver) (string, error) {
	switch s.file {
	case "":
		return s.text, nil
	case "-":
		return decodeScript("standard input", os.Stdin)
	}
	path, err := resolver.ResolveLocal(ctx, s.file)
	if err != nil {
		return "", err
	} else if path.IsLocal() {
		return readLocalScript(path.Name) // which may be a pipe
	}
	file, err := path.FS.Open(ctx, path.Name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return decodeScript(s.file, file)
}

func readLocalScript(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return decodeScript(name, file)
}

func decodeScript(name string, r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxScript+1))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	} else if len(text) > maxScript {
		return "", fmt.Errorf("%s has over %d MiB, which is too long for a script; put rows in a file, and LOAD that", name, maxScript>>20)
	}
	return string(text), nil
}
