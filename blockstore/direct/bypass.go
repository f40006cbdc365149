package direct

import "os"

// Bypass takes an open file past the page cache, where its file system allows.
// From then on its requests must be aligned. Closing either closes both.
func Bypass(file *os.File) *File { return adopt(file, file.Name(), true) }
