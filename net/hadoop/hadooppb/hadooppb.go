// Package hadooppb holds the messages of Hadoop's IPC, ClientProtocol and
// DataTransferProtocol that sluice uses. They match Hadoop's on the wire; the
// names are sluice's. namenode.proto lists the messages of each method.
//
// Java refuses a message that lacks a required field, so marshaling one fails
// here too. A required bytes field must not be nil: use []byte{}.
//
// Lengths and times are signed, as the Java longs behind them are. One that
// comes from a peer may be negative.
package hadooppb

// The files are compiled under their full paths, which must be unique among
// all the protobuf files linked into a program.
//go:generate sh -c "cd ../../.. && protoc --plugin=$(go tool -n protoc-gen-go) --go_out=paths=source_relative:. net/hadoop/hadooppb/*.proto"

// The names of the IPC protocols.
const (
	NameNodeProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	DataNodeProtocol = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"
)
