package vfs

import (
	"os/user"
	"strconv"
	"sync"
)

// accounts translates between the names and the numbers of users, or of groups.
type accounts struct {
	byID, byName func(string) (string, error)

	mu    sync.Mutex
	names map[uint32]string
}

var users = accounts{
	byID:   lookup(user.LookupId, func(u *user.User) string { return u.Username }),
	byName: lookup(user.Lookup, func(u *user.User) string { return u.Uid }),
	names:  map[uint32]string{},
}

var groups = accounts{
	byID:   lookup(user.LookupGroupId, func(g *user.Group) string { return g.Name }),
	byName: lookup(user.LookupGroup, func(g *user.Group) string { return g.Gid }),
	names:  map[uint32]string{},
}

func lookup[T any](find func(string) (*T, error), field func(*T) string) func(string) (string, error) {
	return func(key string) (string, error) {
		account, err := find(key)
		if err != nil {
			return "", err
		}
		return field(account), nil
	}
}

// name returns an account's name, or its number if it has none.
func (a *accounts) name(id uint32) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.names[id] == "" {
		a.names[id] = strconv.FormatUint(uint64(id), 10)
		if name, err := a.byID(a.names[id]); err == nil {
			a.names[id] = name
		}
	}
	return a.names[id]
}

// id undoes name. No name gives -1, which chown leaves alone.
func (a *accounts) id(name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	number, err := a.byName(name)
	if err == nil {
		return strconv.Atoi(number)
	}
	if id, notNumber := strconv.ParseUint(name, 10, 32); notNumber == nil {
		return int(id), nil
	}
	return 0, err
}
