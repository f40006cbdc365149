package transfer

// DoubtLength turns the length of an open replica that may lack acknowledged bytes
// into the visible length to answer with, and back. Any negative answer sends
// Hadoop's clients to the next replica. HDFS's own is -1, which tells no length.
func DoubtLength(length int64) int64 { return -2 - length }
