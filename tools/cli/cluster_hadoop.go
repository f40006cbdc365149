package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/tools/hadoopconf"
)

func newClusterHadoopConf() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hadoop-conf DIR",
		Short: "Write the files that point Hadoop's clients and Spark at the cluster",
		Long: `Write core-site.xml and hdfs-site.xml into DIR, for HADOOP_CONF_DIR. They make
hdfs://sluice the default file system, fail over among its NameNodes, and have its
block size, replication and trash. Run it again when any of those change: it
updates its own files, and refuses to replace any that you wrote or edited.

Away from a NameNode's host, Java clients need --token, and their network in the
daemons' plaintext_networks. It warns if this host lacks either.`,
		Example: `  sluice cluster hadoop-conf ~/hadoop-conf
  HADOOP_CONF_DIR=~/hadoop-conf spark-submit job.py`,
		Args: arguments(1, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}
	nameService := cmd.Flags().String("nameservice", "sluice", "call the cluster hdfs://`NAME`")
	withToken := cmd.Flags().Bool("token", false, "also save the token that you use, if any; DIR is then a secret")
	overwrite := cmd.Flags().Bool("overwrite", false, "replace files that were written or edited by someone else")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "" {
			return errors.New("DIR is empty; write . for the working directory")
		}
		return hadoopconf.CheckNameService(*nameService)
	}
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) (err error) {
		cluster := hadoopconf.Cluster{NameService: *nameService}
		if cluster.Defaults, err = fs.Defaults(cmd.Context()); err != nil {
			return err
		}
		if cluster.NameNodes, err = nameNodesOf(cmd.Context(), fs); err != nil {
			return err
		}
		if *withToken {
			if cluster.Token, err = tokenInUse(cmd); err != nil {
				return err
			}
		}
		names, err := cluster.Write(args[0], *overwrite)
		if err != nil {
			return err
		}
		if obstacle := javaObstacle(cmd.Context(), cluster); obstacle != "" {
			notifier(cmd)(obstacle)
		}
		dir, _ := filepath.Abs(args[0]) // as Write has just done
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s for hdfs://%s. Set HADOOP_CONF_DIR to %s\n", strings.Join(names, ", "), *nameService, dir)
		return err
	})
	return cmd
}

func listMembers(ctx context.Context, fs *blockstore.Client) ([]*control.Member, error) {
	extension := fs.Extension(admin.Protocol)
	defer extension.Close() //nolint:errcheck // the call has been answered
	var answer admin.Members
	err := extension.Call(ctx, admin.ListMembers, new(admin.Empty), &answer)
	return answer.Members, err
}

// nameNodesOf returns every member's address, however few the client was given.
func nameNodesOf(ctx context.Context, fs *blockstore.Client) (addresses []string, err error) {
	members, err := listMembers(ctx, fs)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("%s is not a sluice cluster; copy its own core-site.xml and hdfs-site.xml", fs.URI())
	} else if len(members) == 1 { // which may not know the address that reaches it
		return strings.Split(strings.TrimPrefix(fs.URI(), "hdfs://"), ","), nil
	}
	for _, member := range members {
		addresses = append(addresses, member.Clients)
	}
	return addresses, err
}

// tokenInUse returns nil if the user is known by an account instead.
func tokenInUse(cmd *cobra.Command) (*hadoop.Token, error) {
	options, err := clientOptions(cmd)
	if err != nil || options.TokenFile == "" {
		return nil, err
	}
	text, err := os.ReadFile(options.TokenFile)
	if err != nil {
		return nil, err
	}
	token, err := hadoop.ParseToken(string(text))
	return &token, err
}

// javaObstacle knocks on each NameNode without TLS, as Java does, and says why any
// would refuse. It shows no token, since the network may be no place for one.
func javaObstacle(ctx context.Context, cluster hadoopconf.Cluster) string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	obstacles := make([]string, len(cluster.NameNodes))
	var knocking sync.WaitGroup
	for i, address := range cluster.NameNodes {
		knocking.Go(func() {
			fs, err := blockstore.Dial(ctx, blockstore.Options{NameNode: address})
			if err != nil {
				return
			}
			defer fs.Close() //nolint:errcheck // nothing was written
			switch _, err := listMembers(ctx, fs); {
			case hadoop.ClassOf(err) != hadoop.AccessDenied:
			case strings.Contains(err.Error(), "plaintext_networks"):
				obstacles[i] = address + " will refuse Java clients on this host, as they cannot use its TLS; if you trust the network, add it to plaintext_networks in every daemon's config.toml, and restart them"
			case cluster.Token == nil:
				obstacles[i] = address + " will ask Java clients on this host for a token; name one from 'sluice token issue' in SLUICE_TOKEN_FILE or the profile, and run this again with --token"
			}
		})
	}
	knocking.Wait()
	return cmp.Or(obstacles...)
}
