package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
)

// A clusterURI is the flag --cluster.
type clusterURI string

func (c *clusterURI) Set(text string) error {
	*c = clusterURI(text)
	_, err := blockstore.Address(text)
	return err
}

func (c *clusterURI) String() string { return string(*c) }
func (*clusterURI) Type() string     { return "URI" }

func addClusterFlag(root *cobra.Command) {
	root.PersistentFlags().Var(new(clusterURI), "cluster", "use the cluster at hdfs://HOST:PORT, instead of the profile's")
}

// clientOptions returns how to reach the cluster that --cluster names, or else
// the profile's. With neither, the error is [blockstore.ErrNoProfile].
func clientOptions(cmd *cobra.Command) (blockstore.Options, error) {
	return blockstore.OptionsFor(cmd.Root().Flag("cluster").Value.String())
}

// optionalCluster is clientOptions for a command that can do without a cluster.
func optionalCluster(cmd *cobra.Command) (blockstore.Options, error) {
	options, err := clientOptions(cmd)
	if errors.Is(err, blockstore.ErrNoProfile) {
		return blockstore.Options{}, nil
	}
	return options, err
}
