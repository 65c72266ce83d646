// Package collector sets Go's garbage collector for a short run, unless the user has set GOGC or GOMEMLIMIT.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

const (
	// garbagePercent is how much garbage may gather, relative to what is in use. At Go's default of 100,
	// collecting takes a third of a run.
	garbagePercent = 400
	// firstGarbagePercent puts off the first collection until 40 MiB, which a small run never reaches.
	firstGarbagePercent = 1000
)

// Room is the memory up to which garbage may gather that freely. Past it, garbage is half of what is in use.
type Room int64

const (
	// ForCRDs suits most commands.
	ForCRDs Room = 448 << 20
	// ForObjects suits a command that holds only the CRDs of the objects at hand.
	ForObjects Room = 144 << 20
	// ForText suits a command whose objects wait in memory as text, which costs a collection little.
	ForText Room = 96 << 20
)

var (
	room   atomic.Int64
	follow sync.Once
)

// Tune trades memory for time, within some room. A later call replaces an earlier one.
func Tune(within Room) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	room.Store(int64(within))
	debug.SetMemoryLimit(int64(within))
	follow.Do(func() {
		debug.SetGCPercent(firstGarbagePercent)
		afterEachCollection()
	})
}

// afterEachCollection raises the limit with the live heap. A fixed one would thrash on a large input.
func afterEachCollection() {
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(max(room.Load(), int64(live[0].Value.Uint64())*3/2))
		debug.SetGCPercent(garbagePercent)
		afterEachCollection()
	}, struct{}{})
}
