package cli

import "os"

// spareHeapBytes is how much garbage may gather beyond what Go allows by default.
const spareHeapBytes = 64 << 20

// ballast keeps the collector from running dozens of times while the heap is small. It counts as live when
// the collector sets its next target, and is never touched, so it takes no memory. Unlike a higher GOGC it
// costs a fixed amount, and unlike a memory limit it does not thrash on a large input.
func ballast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, spareHeapBytes)
}
