package dfs

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
)

// preserves reports whether -p asks for the attribute that a letter stands for.
func (t *transfer) preserves(letter rune) bool {
	letters := strings.ReplaceAll(cmp.Or(t.flags["p"], "top"), "a", "ap") // an ACL begins with the permissions
	return t.flags.has("p") && strings.ContainsRune(letters, letter)
}

// preserve copies what attributes it can, and returns the first error.
func (t *transfer) preserve(source, target item) error {
	if source.isStream {
		return nil
	}
	var xattrs, times, owner, list, mode error
	if t.preserves('x') {
		xattrs = t.preserveXAttrs(source, target)
	}
	if t.preserves('t') {
		times = t.preserveTimes(source.info, target)
	}
	if user, group := t.preservedOwner(source.info); user != "" || group != "" {
		owner = t.preserveOwner(user, group, target)
	}
	if t.preserves('a') {
		list = t.preserveACL(source, target)
	}
	if t.preserves('p') && list == nil {
		mode = target.FS.Chmod(t.ctx, target.Name, source.info.Mode&permissionBits)
	}
	return cmp.Or(xattrs, times, owner, list, mode)
}

// preserveTimes is content if a read-only target has the modification time already.
func (t *transfer) preserveTimes(source vfs.Info, target item) error {
	err := target.FS.Chtimes(t.ctx, target.Name, source.AccessTime, source.ModTime)
	if errors.Is(err, fs.ErrPermission) {
		if now, _ := target.FS.Stat(t.ctx, target.Name); now.ModTime.UnixMilli() == source.ModTime.UnixMilli() {
			return nil
		}
	}
	return err
}

// preservedOwner returns the user and the group that -p asks for, and leaves the other empty.
func (t *transfer) preservedOwner(source vfs.Info) (user, group string) {
	if t.preserves('o') || t.preserves('u') {
		user = source.Owner
	}
	if t.preserves('o') || t.preserves('g') {
		group = source.Group
	}
	return user, group
}

// preserveOwner is content with a refusal to set what the target has anyway, such
// as a group that it inherited and that the user is not in.
func (t *transfer) preserveOwner(user, group string, target item) error {
	err := target.FS.Chown(t.ctx, target.Name, user, group)
	if errors.Is(err, fs.ErrPermission) {
		if now, _ := target.FS.Stat(t.ctx, target.Name); ownedBy(now, user, group) {
			return nil
		}
	}
	return err
}

func ownedBy(info vfs.Info, user, group string) bool {
	return cmp.Or(user, info.Owner) == info.Owner && cmp.Or(group, info.Group) == info.Group
}
