package collector

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestMemoryLimitFollowsTheLiveHeap(t *testing.T) {
	await := func(what string, reached func(limit int64) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !reached(debug.SetMemoryLimit(-1)); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the limit did not %s", what)
			}
			runtime.GC()
		}
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	Tune(ForText)
	large := make([]byte, roomyBytes)
	await("rise above a large heap", func(limit int64) bool { return limit >= roomyBytes*3/2 })
	runtime.KeepAlive(large)
	await("fall back", func(limit int64) bool { return limit <= roomyBytes })
}
