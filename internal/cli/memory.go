package cli

import (
	"os"
	"runtime/debug"
)

const (
	// garbagePercent is how much garbage may gather, relative to what is in use. Go's default is 100.
	garbagePercent = 25
	// spareHeapBytes is how much may gather beyond that.
	spareHeapBytes = 64 << 20
)

// tuneCollector keeps the collector from running dozens of times while the heap is small, and a large heap
// from doubling. The ballast counts as live when the collector sets its next target, and is never touched, so
// it takes no memory. Unlike a memory limit it does not thrash on a large input.
func tuneCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(garbagePercent)
	return make([]byte, spareHeapBytes*100/garbagePercent)
}
