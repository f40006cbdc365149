package client

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"

	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/protocol"
)

// AddProgram adds a copy of the running program, less what only debuggers read.
func (p *Pack) AddProgram(ctx context.Context) (*protocol.File, error) {
	file, err := os.Open(container.Executable)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	program, size := stripped(file, info.Size())
	packed, err := p.add(ctx, "program", program, size)
	if err != nil {
		return nil, fmt.Errorf("send this program to the cluster: %w", err)
	}
	packed.Executable = true
	return packed, nil
}

// stripped returns an executable as far as the kernel loads it, which for Go's is
// about two thirds; stack traces and profiles need no more. It leaves whole one that
// has something appended, which it may mean to read.
func stripped(file io.ReaderAt, size int64) (io.Reader, int64) {
	whole := io.NewSectionReader(file, 0, size)
	parsed, err := elf.NewFile(file)
	header := make([]byte, 64)
	if _, unread := file.ReadAt(header, 0); err != nil || unread != nil || parsed.Class != elf.ELFCLASS64 {
		return whole, size
	}
	var loaded, described uint64
	for _, segment := range parsed.Progs {
		loaded = max(loaded, segment.Off+segment.Filesz)
	}
	for _, section := range parsed.Sections {
		if section.Type != elf.SHT_NOBITS {
			described = max(described, section.Offset+section.FileSize)
		}
	}
	if described != uint64(size) || loaded > described || loaded < uint64(len(header)) {
		return whole, size
	}
	clear(header[0x28:0x30]) // where the table of sections is
	clear(header[0x3c:0x40]) // how many it has, and which holds their names
	rest := io.NewSectionReader(file, int64(len(header)), int64(loaded)-int64(len(header)))
	return io.MultiReader(bytes.NewReader(header), rest), int64(loaded)
}
