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
	// leastRoomBytes is the least that the limit leaves for garbage and for the runtime's own needs.
	leastRoomBytes = 72 << 20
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
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetMemoryLimit(memoryLimit(int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64())))
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) { followLiveHeap() }, struct{}{})
}

// memoryLimit gives room for garbage by the bytes that hold pointers. Text costs a collection nothing, so the
// files and the output that wait in memory earn none.
func memoryLimit(live, withPointers int64) int64 {
	room := max(leastRoomBytes, withPointers*garbagePercent/100)
	return max(min(live+room, roomyBytes), live*3/2)
}
