package dfs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clock"
)

func chmod(c *command, args []string) error {
	change, ok := parseMode(args[0])
	if !ok {
		return usagef("chmod : mode '%s' does not match the expected pattern.", args[0])
	}
	return c.eachExisting(args[1:], c.recursively(func(it item) error {
		mode := change.apply(it.info.Mode)
		if mode == it.info.Mode&permissionBits || it.isLink() {
			return nil
		}
		return c.apply(it, func(c *command) error { return changing("permissions", it, it.FS.Chmod(c.ctx, it.Name, mode)) })
	}))
}

func chown(c *command, args []string) error {
	owner, group, _ := strings.Cut(strings.TrimSpace(args[0]), ":")
	if !isAccountName(owner) || !isAccountName(group) || owner+group == "" {
		return usagef("'%s' does not match expected pattern for [owner][:group].", args[0])
	}
	return c.setOwner(owner, group, args[1:])
}

func chgrp(c *command, args []string) error {
	group := strings.TrimSpace(args[0])
	if !isAccountName(group) || group == "" {
		return usagef("'%s' does not match expected pattern for group", args[0])
	}
	return c.setOwner("", group, args[1:])
}

func isAccountName(name string) bool {
	return strings.Trim(name, "-_./@0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (c *command) setOwner(owner, group string, operands []string) error {
	return c.eachExisting(operands, c.recursively(func(it item) error {
		owner, group := ifChanged(owner, it.info.Owner), ifChanged(group, it.info.Group)
		if owner+group == "" || it.isLink() {
			return nil
		}
		return c.apply(it, func(c *command) error { return changing("ownership", it, it.FS.Chown(c.ctx, it.Name, owner, group)) })
	}))
}

// ifChanged returns "" for a name that is already set, since setting it again
// might need a privilege.
func ifChanged(wanted, current string) string {
	if wanted == current {
		return ""
	}
	return wanted
}

func changing(what string, it item, err error) error {
	if err == nil || errors.Is(err, blockstore.ErrUnreachable) {
		return err
	}
	return fmt.Errorf("changing %s of '%s': %s", what, it, explain(err))
}

func setrep(c *command, args []string) error {
	replicas, err := parseReplication(args[0])
	if err != nil {
		return usageError(err.Error())
	}
	var changed []item
	err = c.eachExisting(args[1:], func(root item) error {
		client, err := root.needCluster()
		if err != nil {
			return err
		}
		return c.walk(root, func(it item) error {
			if it.isDir() {
				return nil
			}
			return c.overlap(func() outcome {
				err := client.SetReplication(c.ctx, it.Name, replicas)
				return func() error {
					if err != nil {
						return err
					}
					if c.flags.has("w") {
						changed = append(changed, it)
					}
					return c.printf("Replication %d set: %s", replicas, it)
				}
			})
		})
	})
	err = cmp.Or(c.settle(), err)
	for ; err == nil && len(changed) > 0; changed = changed[1:] {
		err = c.tolerate(c.awaitReplicas(changed[0], replicas))
	}
	return err
}

// awaitReplicas waits until every block of a file has so many replicas. It
// prints a dot for every ten seconds.
func (c *command) awaitReplicas(it item, replicas int) error {
	const dotInterval = 10 * time.Second
	progress, lastDot := fmt.Sprintf("Waiting for %s ...", it), time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		blocks, err := it.client().Blocks(c.ctx, it.Name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(blocks, func(b blockstore.Block) bool { return len(b.Nodes) != replicas }) {
			return c.print(progress, " done\n")
		}
		// A real HDFS names its nodes only to the superuser.
		if nodes, err := it.client().LiveNodes(c.ctx); err == nil && len(nodes) < replicas {
			return cmp.Or(c.print(progress, "\n"),
				it.error(fmt.Sprintf("Cannot have %d replicas while the live DataNodes number %d; it gets them when more join", replicas, len(nodes))))
		}
		if time.Since(lastDot) >= dotInterval {
			progress, lastDot = ".", time.Now()
		}
		if err := cmp.Or(c.print(progress, ""), c.sleep(pause)); err != nil {
			return err
		}
		progress = ""
	}
}

// sleep pauses, with the output so far in sight.
func (c *command) sleep(pause time.Duration) error {
	if err := c.flush(); err != nil {
		return fatal{err}
	}
	clock.Sleep(c.ctx, pause)
	return c.ctx.Err()
}
