package cli

import "os"

// spareHeapBytes is how much garbage may gather beyond what Go allows by default.
const spareHeapBytes = 64 << 20

// ballast counts as live when the collector sets its next target. It is never touched, so it takes no memory.
var ballast []byte

// collectLessOften keeps the collector from running dozens of times while the heap is small. Unlike a higher
// GOGC it costs a fixed amount, and unlike a memory limit it does not thrash on a large input.
func collectLessOften() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, spareHeapBytes)
	}
}
