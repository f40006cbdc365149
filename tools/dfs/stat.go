package dfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func stat(c *command, operands []string) error {
	format := "%y"
	if strings.Contains(operands[0], "%") {
		if format, operands = operands[0], operands[1:]; len(operands) == 0 {
			return usageError("Not enough arguments: expected 1 but got 0")
		}
	}
	return c.eachExisting(operands, c.recursively(func(it item) error {
		for line := range strings.SplitSeq(format, "\n") {
			if err := c.print(formatStat(line, it), "\n"); err != nil {
				return err
			}
		}
		return nil
	}))
}

// recursively extends visit to all that is below an item, if -R was given.
func (c *command) recursively(visit func(item) error) func(item) error {
	if !c.flags.has("R") {
		return visit
	}
	return func(it item) error { return c.walk(it, visit) }
}

func formatStat(format string, it item) string {
	var b strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			b.WriteByte(format[i])
		} else if i++; i < len(format) {
			b.WriteString(statField(format[i:i+1], it))
		}
	}
	return b.String()
}

func statField(letter string, it item) string {
	switch info := it.info; letter {
	case "a":
		return strconv.FormatUint(uint64(toOctal(info.Mode)), 8)
	case "A":
		return permissionLetters(info.Mode)
	case "b":
		return strconv.FormatInt(info.Size, 10)
	case "F":
		switch {
		case it.isDir():
			return "directory"
		case it.isLink():
			return "symlink"
		}
		return "regular file"
	case "g":
		return info.Group
	case "n":
		return strings.TrimPrefix(it.base(), "/")
	case "o":
		return strconv.FormatInt(info.BlockSize, 10)
	case "r":
		return strconv.Itoa(replicasOf(info))
	case "u":
		return info.Owner
	case "x":
		return info.AccessTime.UTC().Format(time.DateTime)
	case "X":
		return strconv.FormatInt(info.AccessTime.UnixMilli(), 10)
	case "y":
		return info.ModTime.UTC().Format(time.DateTime)
	case "Y":
		return strconv.FormatInt(info.ModTime.UnixMilli(), 10)
	}
	return letter
}

func test(c *command, operands []string) error {
	switch {
	case len(c.flags) == 0:
		return usageError("No test flag given")
	case len(c.flags) > 1:
		return usageError("Only one test flag is allowed")
	}
	return c.each(operands, func(it item) error {
		passed, err := c.passes(it)
		if !passed {
			c.failed.Store(true)
		}
		return err
	})
}

func (c *command) passes(it item) (bool, error) {
	switch {
	case !it.exists:
		return false, nil
	case c.flags.has("d"):
		return it.isDir(), nil
	case c.flags.has("f"):
		return !it.isDir(), nil
	case c.flags.has("s"):
		return it.info.Size > 0, nil
	case c.flags.has("z"):
		return it.info.Size == 0, nil
	case c.flags.has("r"):
		return c.allowed(it, unix.R_OK)
	case c.flags.has("w"):
		return c.allowed(it, unix.W_OK)
	}
	return true, nil
}

func (c *command) allowed(it item, access uint32) (bool, error) {
	if it.IsLocal() {
		return unix.Access(it.Name, access) == nil, nil
	}
	err := it.client().Access(c.ctx, it.Name, fs.FileMode(access))
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}

func printChecksum(c *command, operands []string) error {
	return c.eachExisting(operands, func(it item) error {
		if err := it.needFile(); err != nil {
			return err
		}
		line := it.String() + "\tNONE"
		if !it.IsLocal() {
			sum, err := it.client().Checksum(c.ctx, it.Name, c.checksumMode)
			if err != nil {
				return err
			}
			line = fmt.Sprintf("%s\t%s\t%x", it, sum.Algorithm, sum.Bytes)
		}
		if c.flags.has("v") {
			line += fmt.Sprintf("\tBlockSize=%d", it.info.BlockSize)
		}
		return c.print(line, "\n")
	})
}
