package audit

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

const heapInterval = 20 * time.Millisecond

// Limits bound the audit of one CRD. It has passed no admission, so it may be of any cost, and a CRD that
// ended the pod would do so at each start.
type Limits struct {
	Time time.Duration
	// Heap is the pod's live heap, in bytes, at which an audit gives way. It catches what Admission.Reserve underestimates.
	Heap int64
}

// outcome is the result of one CRD's audit.
type outcome struct {
	subject metav1.ObjectMeta
	// findings are the errors and warnings, the most severe first.
	findings []check.Finding
	// skipped says which limit ended the audit early. There may be more findings then.
	skipped error
}

// review runs the engine on an installed CRD, within the limits.
func (a *Auditor) review(ctx context.Context, manifest []byte, cluster upgrade.Cluster) (*outcome, error) {
	var header metav1.PartialObjectMetadata
	if err := json.Unmarshal(manifest, &header); err != nil {
		return nil, err
	}
	o := &outcome{subject: header.ObjectMeta}

	release, err := a.Admission.Reserve(ctx, manifest)
	if err != nil {
		o.skipped = err
		return o, nil
	}
	defer release()
	ctx, cancel := a.Limits.apply(ctx)
	defer cancel()

	e := a.Policy.Current()
	subject, err := crdindex.Decode(manifest, e.Release)
	if err != nil {
		return nil, err
	}
	verdict := e.Review(ctx, engine.Request{
		Phase: engine.Auditing, New: subject, Neighbours: a.Index.Neighbours(ctx, subject.Definition()), Cluster: cluster,
	})
	o.findings = message.Select(verdict.Findings)
	if verdict.Incomplete {
		o.skipped = context.Cause(ctx)
	}
	return o, nil
}

// apply returns a context that ends when a limit is reached, with that as its cause.
func (l Limits) apply(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stopTimer := context.WithTimeoutCause(ctx, l.Time, fmt.Errorf("checking it takes more than %s", l.Time))
	ctx, cancel := context.WithCancelCause(ctx)
	go wait.UntilWithContext(ctx, func(context.Context) {
		if liveHeap() > l.Heap {
			cancel(fmt.Errorf("checking it takes the pod past %d MiB", l.Heap>>20))
		}
	}, heapInterval)
	return ctx, stopTimer
}

// liveHeap returns the bytes that the last garbage collection kept.
func liveHeap() int64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
