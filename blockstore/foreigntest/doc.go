// Package foreigntest has only tests. They drive a cluster with
// github.com/colinmarc/hdfs, a client that was written for HDFS and shares no
// code with sluice.
package foreigntest
