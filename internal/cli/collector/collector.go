// Package collector sets Go's garbage collector for a short run, unless the user has set GOGC or GOMEMLIMIT.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Setting says how much garbage may gather.
type Setting struct {
	// percent is relative to what is in use. At Go's default of 100, collecting takes a third of a run.
	percent int
	// firstPercent is that for the first collection, at 4 MiB for each 100. A small run never gets that far.
	firstPercent int
	// roomBytes is the memory up to which those hold. Past it, garbage is half of what is in use.
	roomBytes int64
}

var (
	// ForCRDs suits most commands.
	ForCRDs = &Setting{percent: 400, firstPercent: 1000, roomBytes: 448 << 20}
	// ForObjects suits a command that holds only the CRDs of the objects at hand.
	ForObjects = &Setting{percent: 400, firstPercent: 1000, roomBytes: 144 << 20}
	// ForText suits a command whose objects wait in memory as text, which costs a collection little.
	ForText = &Setting{percent: 400, firstPercent: 1000, roomBytes: 96 << 20}
	// ForWaiting suits a command that waits for an API server, and so gains no time from memory.
	ForWaiting = &Setting{percent: 100, firstPercent: 100, roomBytes: 448 << 20}
)

var current atomic.Pointer[Setting]

// Tune trades memory for time. A later call replaces an earlier one.
func Tune(setting *Setting) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if current.Swap(setting) == nil {
		afterEachCollection()
	}
	debug.SetGCPercent(setting.firstPercent)
	debug.SetMemoryLimit(setting.roomBytes)
}

// afterEachCollection raises the limit with the live heap. A fixed one would thrash on a large input.
func afterEachCollection() {
	// The next collection finds this object unused.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		setting := current.Load()
		debug.SetGCPercent(setting.percent)
		debug.SetMemoryLimit(max(setting.roomBytes, int64(live[0].Value.Uint64())*3/2))
		afterEachCollection()
	}, struct{}{})
}
