// Package admin is the protocol of operators' commands. They are calls of Hadoop
// IPC on the client port, so they work from any host and through any NameNode.
// Each is safe to repeat, and is for the superuser unless it says otherwise.
package admin

//go:generate sh -c "protoc -I . -I ../control --plugin=$(go tool -n protoc-gen-go) --go_out=paths=source_relative:. *.proto"

// Protocol is its name in Hadoop IPC.
const Protocol = "sluice.Admin"
