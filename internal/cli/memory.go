package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// garbagePercent is how much garbage may gather, relative to what is in use. At Go's default of 100,
	// collecting takes a third of a run.
	garbagePercent = 400
	// roomyBytes is the memory up to which that holds.
	roomyBytes = 448 << 20
)

// tuneCollector trades memory for time while there is little of it in use, unless the user has chosen.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(garbagePercent)
		followLiveHeap()
	}
})

// followLiveHeap sets the memory limit, now and after each collection. A fixed one would thrash on a large input.
func followLiveHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(memoryLimit(live[0].Value.Uint64()))
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) { followLiveHeap() }, struct{}{})
}

func memoryLimit(liveBytes uint64) int64 { return max(roomyBytes, int64(1.5*float64(liveBytes))) }
