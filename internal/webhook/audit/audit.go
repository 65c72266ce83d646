// Package audit audits the installed CRDs in the background. It finds those that were there before
// crdguard, or that got in while it was down.
package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	// passInterval lets the writes that establish a new CRD share one audit.
	passInterval = time.Second
	// staleAfter bounds how long an exemption that has expired can hide a finding.
	staleAfter = 6 * time.Hour
	retryAfter = time.Minute
	// maxYield keeps a webhook that is never idle from stopping the audit altogether.
	maxYield      = 5 * time.Second
	yieldInterval = 100 * time.Millisecond
)

// Auditor publishes each CRD's findings as metrics and as an Event.
type Auditor struct {
	Index  *crdindex.Index
	Engine func() *engine.Engine
	Events client.Writer
	// Identity names this replica in Events.
	Identity string
	// Idle reports whether admission can spare the processor.
	Idle func() bool
}

// record is what was last published about a CRD.
type record struct {
	resourceVersion string
	judge           *engine.Engine
	stale           time.Time
	event           string
}

// Run audits each CRD now, and again when it or the policy changes, until ctx ends. One replica at a time should call it.
func (a *Auditor) Run(ctx context.Context) {
	defer withdrawAll()
	records := map[string]record{}
	wait.UntilWithContext(ctx, func(ctx context.Context) { a.pass(ctx, records) }, passInterval)
}

func (a *Auditor) pass(ctx context.Context, records map[string]record) {
	judge, gone := a.Engine(), sets.KeySet(records)
	due := slices.DeleteFunc(a.Index.Outlines(), func(outline *apiextensionsv1.CustomResourceDefinition) bool {
		gone.Delete(outline.Name)
		last := records[outline.Name]
		return last.resourceVersion == outline.ResourceVersion && last.judge == judge && time.Now().Before(last.stale)
	})
	for name := range gone {
		delete(records, name)
		publish(name, nil)
	}
	for i, outline := range due {
		progress(len(records), len(due)-i)
		_ = wait.PollUntilContextTimeout(ctx, yieldInterval, maxYield, true, func(context.Context) (bool, error) { return a.Idle(), nil })
		event, err := a.audit(ctx, judge, outline.Name, records[outline.Name].event)
		if err != nil && ctx.Err() != nil {
			return
		}
		done := record{outline.ResourceVersion, judge, time.Now().Add(staleAfter), event}
		if client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot audit a CRD", "crd", outline.Name)
			done.stale = time.Now().Add(retryAfter)
		}
		records[outline.Name] = done
	}
	progress(len(records), 0)
}

// audit returns the name of the Event that tells of the result, and posts it unless it is lastEvent.
func (a *Auditor) audit(ctx context.Context, judge *engine.Engine, name, lastEvent string) (string, error) {
	manifest, err := a.Index.Manifest(ctx, name)
	if err != nil {
		return lastEvent, err
	}
	subject, err := crdindex.Decode(manifest, judge.Release)
	if err != nil {
		return lastEvent, err
	}
	findings := message.Select(append(judge.Check(subject), a.Index.Conflicts(ctx, judge, subject.Definition())...))
	publish(name, findings)
	if len(findings) == 0 {
		return "", nil
	}
	event := newEvent(subject.Definition(), findings, a.Identity)
	if event.Name != lastEvent {
		if err := a.Events.Create(ctx, event); client.IgnoreAlreadyExists(err) != nil {
			return lastEvent, fmt.Errorf("posting an Event: %w", err)
		}
	}
	return event.Name, nil
}
