package secretpath

import (
	"sync"
	"time"
)

// schedule decides when the published path is replaced. It uses only this replica's clock.
//
// The API server quotes the URL of a call that fails: in its log, and under failurePolicy: Fail to the
// CRD's writer. So no path that was published during an outage may stay.
type schedule struct {
	lifetime, overlap time.Duration

	mutex sync.Mutex
	// path is the published one, and since is when this replica first saw it.
	path  string
	since time.Time
	// outageEnd is when calls are taken to arrive again.
	outageEnd time.Time
}

// noteOutage records that calls may have failed. They may go on failing for an overlap, as they do while
// the Service has not yet learnt of a new pod.
func (s *schedule) noteOutage(now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.outageEnd = now.Add(s.overlap)
}

// due reports whether the published path has to be replaced now.
func (s *schedule) due(published string, now time.Time) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !secretForm.MatchString(published) {
		return true
	}
	if s.path == "" {
		// A replica that starts cannot know what happened before.
		return true
	}
	if published != s.path {
		s.path, s.since = published, now
	}
	age := now.Sub(s.since)
	mayHaveBeenShown := s.since.Before(s.outageEnd)
	// Waiting for an overlap keeps a long outage from causing a flood of writes.
	return age >= s.lifetime || mayHaveBeenShown && age >= s.overlap
}

// noteReplacement records a path that this replica has published.
func (s *schedule) noteReplacement(path string, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.path == "" {
		s.outageEnd = now.Add(s.overlap)
	}
	s.path, s.since = path, now
}
