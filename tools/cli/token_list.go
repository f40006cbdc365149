package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
)

// A listedToken is a user's token, or a join token if it has no user.
type listedToken struct {
	ID       string    `json:"id"`
	User     string    `json:"user,omitempty"`
	Issued   time.Time `json:"issued"`
	Expires  time.Time `json:"expires"`
	Revoked  bool      `json:"revoked"`
	NameNode bool      `json:"namenode,omitempty"`
	Uses     int       `json:"uses,omitempty"`
	Used     int       `json:"used,omitempty"`
}

type tokenList struct {
	Tokens []listedToken `json:"tokens"`
}

func newTokenList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the users' and join tokens that have not expired",
		Example: "  sluice token list",
		Args:    arguments(0, 0),
	}
	var output printer
	output.addFlag(cmd)
	cmd.RunE = asOperator(func(operator *blockstore.Extension, _ []string) error {
		var records admin.TokenList
		if err := operator.Call(cmd.Context(), admin.ListTokens, new(admin.Empty), &records); err != nil {
			return err
		}
		list := &tokenList{[]listedToken{}}
		for _, r := range records.Tokens {
			list.Tokens = append(list.Tokens, listedToken{
				r.Id, r.User, time.UnixMilli(r.IssuedUnixMs), time.UnixMilli(r.ExpiryUnixMs), r.Revoked, r.NameNode, int(r.Uses), len(r.UsedBy),
			})
		}
		return output.print(cmd.OutOrStdout(), newOutcome(list, printTokens))
	})
	return cmd
}

func printTokens(w io.Writer, list *tokenList) {
	table := newTable(w, "id\tfor\tissued\texpires\tstate")
	for _, t := range list.Tokens {
		holder, state := "user "+t.User, "valid"
		if t.User == "" {
			holder, state = "joining a DataNode", fmt.Sprintf("used %d of %d", t.Used, t.Uses)
		}
		if t.NameNode {
			holder = "joining a NameNode"
		}
		if t.Revoked {
			state = "revoked"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", t.ID, holder, t.Issued.Format(time.DateTime), t.Expires.Format(time.DateTime), state)
	}
	_ = table.Flush() // into memory
}
