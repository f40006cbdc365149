package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/net/auth"
)

func (c *Cluster) isNew() bool {
	_, err := os.Lstat(filepath.Join(c.dir, newMarker))
	return err == nil
}

// updateProfile makes the cluster the client's default, unless the user has
// chosen another. The NameNode was last at oldURI.
func (c *Cluster) updateProfile(oldURI, uri string) error {
	ca := filepath.Join(clusterDir, caFile)
	profile, err := blockstore.LoadProfile()
	if errors.Is(err, blockstore.ErrNoProfile) {
		return blockstore.SaveProfile(blockstore.Options{NameNode: uri, CAFile: ca})
	} else if err != nil {
		return err
	}
	address, _ := blockstore.Address(profile.NameNode) // LoadProfile has checked it
	ours := profile.CAFile == filepath.Join(blockstore.Home(), ca)
	switch named := "hdfs://" + address; {
	case named == uri:
	case ours && (named == oldURI || c.isNew()):
		return setKeys(blockstore.ProfilePath(), map[string]string{"namenode": uri})
	default:
		c.notifyf("%s names %s, and is left alone; to use this cluster, write namenode = %q there, or pass --cluster", blockstore.ProfilePath(), named, uri)
	}
	return nil
}

// furnish gives a new cluster /tmp and the user's home directory.
func (c *Cluster) furnish(ctx context.Context, l layout) error {
	if !c.isNew() {
		return nil
	}
	owner := auth.ProcessUser()
	client, err := blockstore.Dial(ctx, blockstore.Options{NameNode: l.uri(), User: owner})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	user := cmp.Or(os.Getenv("HADOOP_USER_NAME"), owner)
	if err := cmp.Or(
		client.MkdirAll(ctx, "/tmp", 0o777|fs.ModeSticky),
		client.MkdirAll(ctx, "/user/"+owner, 0o755),
		client.MkdirAll(ctx, "/user/"+user, 0o755),
		client.Chown(ctx, "/user/"+user, user, ""),
	); err != nil {
		return fmt.Errorf("make the new cluster's directories: %w", err)
	}
	return os.Remove(filepath.Join(c.dir, newMarker))
}
