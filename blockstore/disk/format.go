package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/direct"
)

// FormatOptions configures [Format].
type FormatOptions struct {
	// Size is the length of an image, or how much of a block device to use.
	// Zero means all of what exists.
	Size int64

	// Erase allows destroying what the device holds. One in use is still refused.
	Erase bool
}

// Format makes an empty store on a block device or a sparse image, which it
// creates if need be. If it refuses, it has changed nothing.
func Format(path string, options FormatOptions) (err error) {
	if options.Size != 0 {
		if err := checkSize(path, options.Size); err != nil {
			return err
		}
	}
	if _, missing := os.Lstat(path); errors.Is(missing, fs.ErrNotExist) {
		if err := createImage(path, options.Size); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				_ = os.Remove(path) // the first error says more
			}
		}()
	}
	device, err := direct.OpenDevice(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()

	size := cmp.Or(options.Size, device.Size())
	if !device.Sparse() && size > device.Size() {
		return fmt.Errorf("%s has only %d bytes; leave out --size to use them all", path, device.Size())
	}
	if err := checkTarget(device, size, options.Erase); err != nil {
		return err
	}
	if device.Sparse() && !options.Erase {
		if err := checkImageIsBlank(path); err != nil {
			return err
		}
	}
	if device.Sparse() {
		// Growing comes first, since a file system may refuse the size.
		for _, length := range []int64{max(size, device.Size()), 0, size} {
			if err := os.Truncate(path, length); err != nil {
				return err
			}
		}
	} else if err := wipe(device); err != nil {
		return err
	}
	return writeEmptyStore(device, size)
}

// FormatDevice is [Format] for all of a device that is open, and stays so.
func FormatDevice(device direct.Device, erase bool) error {
	if err := checkTarget(device, device.Size(), erase); err != nil {
		return err
	}
	if erase {
		if err := wipe(device); err != nil {
			return err
		}
	}
	return writeEmptyStore(device, device.Size())
}

func checkSize(name string, size int64) error {
	if size < MinSize || size > MaxSize {
		return fmt.Errorf("format %s: a store takes from 8 MiB to 1 PiB, not %d bytes; choose a --size", name, size)
	}
	return nil
}

func checkTarget(device direct.Device, size int64, erase bool) error {
	if !erase {
		found, err := probe(device)
		if err != nil {
			return err
		}
		if name := found.occupant(); name != "" {
			return fmt.Errorf("%s already holds %s; %w", device.Name(), name, ErrNotBlank)
		}
	}
	return checkSize(device.Name(), size)
}

// checkImageIsBlank reads all of a file but its holes. A mistyped path may name
// any file, and many start with zeros.
func checkImageIsBlank(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	piece := make([]byte, headSize)
	for off := int64(0); ; off += headSize {
		if off, err = file.Seek(off, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		n, err := file.ReadAt(piece, off)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if !bytes.Equal(piece[:n], zeros(int64(n))) {
			return fmt.Errorf("%s already holds %s; %w", path, unknownData, ErrNotBlank)
		}
	}
}

func createImage(path string, size int64) error {
	dir, err := filepath.Abs(filepath.Dir(path))
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(dir+"/", "/dev/") && !strings.HasPrefix(dir+"/", "/dev/shm/"):
		return fmt.Errorf("there is no device %s; lsblk lists them", path)
	case size == 0:
		return fmt.Errorf("%s does not exist; pass --size to create an image", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return direct.SyncDir(dir)
}

// wipe clears both ends of a device, so that no other software claims it.
func wipe(device direct.Device) error {
	for _, off := range []int64{0, direct.RoundDown(device.Size()) - headSize} {
		if _, err := device.WriteAt(zeros(headSize), off); err != nil {
			return err
		}
	}
	return device.Sync()
}

func writeEmptyStore(device direct.Device, size int64) error {
	j := journal{device: device, super: superblock{
		Magic:      magic,
		Version:    formatVersion,
		Store:      uuid.New(),
		Size:       direct.RoundDown(size),
		RegionSize: min(max(size/128/minRegionSize, 1)*minRegionSize, maxRegionSize),
		LogID:      newLogID(),
	}}
	j.super.LogLimit = j.wantedLimit(0)
	if err := j.reserve(j.super.LogLimit); err != nil {
		return err
	}
	return j.writeSuperblock()
}
