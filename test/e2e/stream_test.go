package e2e

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// streamGroup must be populated before a stream starts.
const streamGroup = "stream.example.com"

// stream is a steady flow of good and bad CRD writes. It fails its test on any wrong verdict.
type stream struct {
	t *testing.T
	// rounds counts those in which every write got its verdict.
	rounds atomic.Int64
	// mayFail allows writes that get no verdict at all.
	mayFail bool
}

var streamSerial atomic.Int64

// during runs a fault under a stream, which must flow before it and after it.
func (c *cluster) during(t *testing.T, mayFail bool, fault func()) {
	t.Helper()
	s := &stream{t: t, mayFail: mayFail}
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer cancel()
	for range 3 {
		writers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				s.round(t.Context(), c)
			}
		})
	}
	s.awaitFlow()
	fault()
	s.awaitFlow()
}

func (s *stream) round(ctx context.Context, c *cluster) {
	// A name of its own keeps each write out of the webhook's cache.
	group := fmt.Sprintf("s%d.example.com", streamSerial.Add(1))
	answered := true
	for _, write := range []struct {
		bad bool
		answer
	}{
		{false, c.apply(ctx, widgets(group, goodDefault), dryRun)},
		{true, c.apply(ctx, widgets(group, badDefault))},
		{false, c.apply(ctx, widgets(streamGroup, smallerSize), dryRun)},
		{true, c.apply(ctx, widgets(streamGroup, sizeOnly))},
	} {
		switch {
		case write.bad && write.err == nil:
			s.t.Errorf("a bad CRD got in: %s", write.answer)
		case !write.bad && write.denied():
			s.t.Errorf("a good CRD was denied: %s", write.answer)
		case write.err != nil && !write.denied():
			if answered = false; !s.mayFail {
				s.t.Errorf("a write failed: %s", write.answer)
			}
		}
	}
	if answered {
		s.rounds.Add(1)
	}
}

func (s *stream) awaitFlow() {
	s.t.Helper()
	goal := s.rounds.Load() + 10
	eventually(s.t, func() error { return unless(s.t.Failed() || s.rounds.Load() >= goal, "writes get no verdicts") })
}
