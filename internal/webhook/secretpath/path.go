// Package secretpath tells the API server from other callers. Kubernetes does not identify itself to a webhook,
// so the replicas write a random URL path into their webhook configuration, and trust whoever calls on it.
//
// The configuration is the only record of the path. Whoever can read it there can use it, so a copy in a Secret
// would hide nothing, and could disagree with what the API server calls.
package secretpath

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"maps"
	"regexp"
	"sync"
	"time"
)

const (
	// FixedPath is the validating webhook's path for callers that have no secret one.
	FixedPath = "/validate-crds"
	// Prefix begins every secret path.
	Prefix = FixedPath + "/"
)

// secretForm is also in the chart's ValidatingAdmissionPolicy.
var secretForm = regexp.MustCompile(`^` + Prefix + `[0-9a-f]{32}$`)

func newPath() string {
	var secret [16]byte
	_, _ = rand.Read(secret[:]) // It never fails.
	return Prefix + hex.EncodeToString(secret[:])
}

// recentPaths holds the secret paths that were published no longer than an overlap ago.
type recentPaths struct {
	overlap time.Duration

	mutex    sync.Mutex
	lastSeen map[string]time.Time
}

func newRecentPaths(overlap time.Duration) *recentPaths {
	return &recentPaths{overlap: overlap, lastSeen: map[string]time.Time{}}
}

// add records that a path is published now. One that is not secret is left out.
func (r *recentPaths) add(path string, now time.Time) {
	if !secretForm.MatchString(path) {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.lastSeen, func(_ string, seen time.Time) bool { return now.Sub(seen) > r.overlap })
	r.lastSeen[path] = now
}

// has compares in constant time, so that the time of an answer does not tell how much of a guess was right.
func (r *recentPaths) has(path string, now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	found := false
	for known, seen := range r.lastSeen {
		if subtle.ConstantTimeCompare([]byte(known), []byte(path)) == 1 && now.Sub(seen) <= r.overlap {
			found = true
		}
	}
	return found
}
