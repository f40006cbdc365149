package raftlog

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/blockstore/direct"
)

// WriteFile replaces a file durably. After a crash it has its old or its new content.
func WriteFile(path string, content []byte) error {
	return replaceFile(path, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}

func replaceFile(path string, write func(*os.File) error) error {
	draft := path + ".tmp"
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}
	return direct.SyncDir(filepath.Dir(path))
}
