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
	// textGarbagePercent is that for a command whose objects wait in memory as text, which costs a collection little.
	textGarbagePercent = 200
	// roomyBytes is the memory up to which those hold.
	roomyBytes = 448 << 20
)

func userTunesCollector() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }

// tuneCollector trades memory for time while there is little of it in use, unless the user has chosen.
var tuneCollector = sync.OnceFunc(func() {
	if !userTunesCollector() {
		debug.SetGCPercent(garbagePercent)
		followLiveHeap()
	}
})

// tuneCollectorForText is for a command that keeps the text of many objects.
func tuneCollectorForText() {
	if !userTunesCollector() {
		debug.SetGCPercent(textGarbagePercent)
	}
}

// followLiveHeap sets the memory limit, now and after each collection. A fixed one would thrash on a large input.
func followLiveHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(roomyBytes, int64(live[0].Value.Uint64())*3/2))
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) { followLiveHeap() }, struct{}{})
}
