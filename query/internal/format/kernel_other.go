//go:build !amd64

package format

var markBlocks = markWords
