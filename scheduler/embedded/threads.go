package embedded

import (
	"runtime"
	"sync"
)

// threads raises GOMAXPROCS while jobs run. Otherwise a goroutine whose I/O has
// completed waits up to 10 ms for a sorting one to be preempted, and the disk
// idles meanwhile. With a thread for each, the kernel wakes it at once.
var threads struct {
	sync.Mutex
	cores, added int
}

// cores returns how many cores the process may use.
func cores() int {
	threads.Lock()
	defer threads.Unlock()
	if threads.added == 0 {
		threads.cores = runtime.GOMAXPROCS(0)
	}
	return threads.cores
}

// addThreads adds n to GOMAXPROCS, or takes them back if n is negative.
func addThreads(n int) {
	cores := cores()
	threads.Lock()
	defer threads.Unlock()
	threads.added += n
	runtime.GOMAXPROCS(cores + threads.added)
}
