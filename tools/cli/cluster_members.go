package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
)

func newClusterRemoveNameNode() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-namenode ID|ADDRESS",
		Short: "Take a NameNode out of the cluster for good, as the superuser",
		Long: `Take a NameNode out of the cluster, whether it runs or is lost. If it leads, it
hands over first. It is refused if the NameNodes that answer would be no majority
of those that stay.

The NameNode exits when it learns of this, and its directory is of no further use.`,
		Example: `  sluice cluster remove-namenode 192.0.2.3:8020`,
		Args:    arguments(1, 1),
	}
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		removed := new(control.Member)
		if err := operator.Call(cmd.Context(), admin.RemoveMember, &admin.RemoveMemberRequest{Member: args[0]}, removed); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Removed the NameNode %s at %s. Delete its directory before its host starts again.\n", removed.Id, cmp.Or(removed.Clients, args[0]))
		return err
	})
	return cmd
}
