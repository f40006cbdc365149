package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/localcluster"
	"github.com/sluice/sluice/tools/quantity"
)

func newToken() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Let users prove who they are"}
	cmd.AddCommand(newTokenIssue())
	return cmd
}

func newTokenIssue() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "issue USER",
		Short: "Print a token for a user of the local cluster",
		Long: `Print a token with which its holder acts as USER on the local cluster, from any
host. It cannot be revoked, so keep it secret. sluice reads it from the file that
SLUICE_TOKEN_FILE or the profile's token_file names, and Hadoop from HADOOP_TOKEN.`,
		Example: `  (umask 077; sluice token issue ann > ann.token)
  export HADOOP_TOKEN=$(sluice token issue ann --lifetime 12h)`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	lifetime := quantity.Duration{Duration: 7 * 24 * time.Hour}
	cmd.Flags().Var(&lifetime, "lifetime", "how long the token works")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if lifetime.Duration == 0 {
			return errors.New("--lifetime is 0; write a time such as 12h or 7d")
		}
		return checkUserName(args[0])
	}
	cmd.RunE = onLocalCluster(func(cluster *localcluster.Cluster, args []string) error {
		token, err := cluster.IssueToken(args[0], lifetime.Duration)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Encode())
		}
		return err
	})
	return cmd
}

// checkUserName accepts what can also name a home directory.
func checkUserName(name string) error {
	if strings.Trim(name, ".") == "" || len(name) > 255 || !utf8.ValidString(name) ||
		strings.ContainsAny(name, "/:") || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%q is not a user's name; write 1 to 255 bytes of text without / or a colon", name)
	}
	return nil
}
