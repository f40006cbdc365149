// Package hadoop speaks Hadoop's IPC, the remote procedure calls with which
// clients reach a NameNode, on both ends. It also has what travels in them:
// Java exceptions, tokens, and the vint and Text encodings.
package hadoop
