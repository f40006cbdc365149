// Package blockstore is the client of sluice's file system. It speaks HDFS's
// protocols, so it works with a real HDFS too.
//
// [Dial] returns a [Client], whose methods resemble those of package os. A
// relative path is under the user's home directory, /user/NAME. An error about a
// path is an [*fs.PathError] (from a rename, an [*os.LinkError]) that
// [errors.Is] matches with [fs.ErrNotExist] and its like.
//
// No byte reaches a reader before its checksum has been verified. Bytes that
// were written are on the disks of every node of the pipeline once
// [Writer.Sync] or [Writer.Close] has returned nil. Readers and writers outlive
// the loss of a DataNode as long as one replica is left.
//
// A Client is safe for concurrent use, as are [File.ReadAt], [File.Section],
// [File.Scan] and [Writer.Abort]. The other methods of a [File], a [Reader] or
// a [Writer] are not.
package blockstore
