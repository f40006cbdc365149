// Sluice is Hadoop's file system and batch engine as one binary. Run
// "sluice help" for its commands.
package main

import (
	"os"

	"github.com/sluice/sluice/tools/cli"
)

func main() { os.Exit(cli.Main()) }
