// Package collector sets Go's garbage collector for a short run, unless the user has set GOGC or GOMEMLIMIT.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Room is the memory up to which a command lets garbage gather freely.
type Room int64

const (
	// ForCRDs suits most commands.
	ForCRDs Room = roomyBytes
	// ForObjects suits a command that holds only the CRDs of the objects at hand.
	ForObjects Room = 144 << 20
	// ForText suits a command whose objects wait in memory as text, which costs a collection little.
	ForText Room = 96 << 20
	// ForWaiting suits a command that waits for an API server, and so gains no time from memory.
	ForWaiting Room = 40 << 20
)

const (
	// garbagePercent is how much garbage may gather, relative to what is in use. At Go's default of 100,
	// collecting takes a third of a run.
	garbagePercent = 400
	// firstGarbagePercent puts off the first collection until 40 MiB, which a small run never reaches.
	firstGarbagePercent = 1000
	// roomyBytes is the memory from which time counts for less than memory.
	roomyBytes = 448 << 20
)

var roomBytes atomic.Int64

// Tune trades memory for time, within some room. A later call replaces an earlier one.
func Tune(room Room) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if roomBytes.Swap(int64(room)) == 0 {
		debug.SetGCPercent(firstGarbagePercent)
		afterEachCollection()
	}
	debug.SetMemoryLimit(int64(room))
}

// afterEachCollection raises the limit with the live heap. A fixed one would thrash on a large input.
func afterEachCollection() {
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := readBytes("/gc/heap/live:bytes")
		// A collection takes as long as it has values to scan. Text earns no room.
		scanned := min(readBytes("/gc/scan/heap:bytes"), live)
		// The gaps that a List's items leave as they go count towards the limit, and no collection frees them.
		gaps := readBytes("/memory/classes/heap/unused:bytes")
		debug.SetGCPercent(garbagePercent)
		debug.SetMemoryLimit(max(roomBytes.Load(), min(live+2*scanned+gaps, roomyBytes), live*3/2))
		afterEachCollection()
	}, struct{}{})
}

func readBytes(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
