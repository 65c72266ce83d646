// Package audit is the background audit of the installed CRDs. It finds the faults of those that were there
// before crdguard, or that got in while it was down. It reads no stored objects.
package audit

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

const (
	// settleDelay lets the writes that establish a new CRD share one audit.
	settleDelay = time.Second
	// repeatAfter bounds how long an exemption that has expired can hide a finding.
	repeatAfter = 6 * time.Hour
	// skippedRepeatAfter gives a CRD another chance, as the pod may only have been busy.
	skippedRepeatAfter = 30 * time.Minute
	// maxYield keeps a webhook that is never idle from stopping the audit altogether.
	maxYield      = 5 * time.Second
	yieldInterval = 100 * time.Millisecond
)

// Policy gives the engine in force.
type Policy interface {
	Current() *engine.Engine
	// Changes receives after Current has changed.
	Changes() <-chan struct{}
}

// Admission is what the audit shares the pod with.
type Admission interface {
	// Idle reports whether admission can spare the processor.
	Idle() bool
	// Reserve waits for the memory that reviewing a CRD takes. It fails for a CRD that needs more than there is.
	Reserve(ctx context.Context, manifest []byte) (release func(), err error)
}

// Auditor publishes each CRD's findings as metrics and as an Event.
type Auditor struct {
	Index     *crdindex.Index
	Policy    Policy
	Admission Admission
	Limits    Limits
	Config    *rest.Config
	// Identity names this replica in Events.
	Identity string
}

// Run audits each CRD now, and again when it or the policy changes, until ctx ends. One replica at a time should call it.
func (a *Auditor) Run(ctx context.Context) error {
	api, err := eventsclient.NewForConfig(a.Config)
	if err != nil {
		return err
	}
	r := &reconciler{Auditor: a, api: api, progress: newProgress(), lastEvents: map[string]string{}}
	defer r.progress.withdraw()
	c, err := controller.NewTypedUnmanaged("background-audit", controller.TypedOptions[string]{
		Reconciler: r, Logger: log.FromContext(ctx),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, skippedRepeatAfter),
		SkipNameValidation: new(true), // Each term of a leader has a controller of this name.
	})
	if err != nil {
		return err
	}
	if err := c.Watch(source.TypedFunc[string](r.enqueueChanges)); err != nil {
		return err
	}
	return c.Start(ctx)
}

// reconciler audits one CRD at a time, by name.
type reconciler struct {
	*Auditor
	api       eventsclient.EventsV1Interface
	deletions deniedDeletions
	progress  *progress
	// lastEvents holds the name of each CRD's last Event, which must not be posted again after it has expired.
	lastEvents map[string]string
}

func (r *reconciler) enqueueChanges(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
	enqueue := func(name string) {
		r.progress.wait(name)
		queue.AddAfter(name, settleDelay)
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-r.Policy.Changes():
				for _, outline := range r.Index.Outlines() {
					enqueue(outline.Name)
				}
			}
		}
	}()
	r.deletions = watchDeniedDeletions(ctx, r.api.RESTClient(), enqueue)
	return r.Index.Notify(ctx, enqueue)
}

func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	_ = wait.PollUntilContextTimeout(ctx, yieldInterval, maxYield, true, func(context.Context) (bool, error) { return r.Admission.Idle(), nil })

	manifest, err := r.Index.Manifest(ctx, name)
	if apierrors.IsNotFound(err) {
		delete(r.lastEvents, name)
		r.progress.forget(name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	outcome, err := r.review(ctx, manifest, upgrade.Cluster{DeniedDeletion: r.deletions.evidence})
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("auditing the CRD %s: %w", name, err)
	}
	if err := ctx.Err(); err != nil {
		return reconcile.Result{}, err
	}

	next := reconcile.Result{RequeueAfter: repeatAfter}
	if outcome.skipped != nil {
		log.FromContext(ctx).Error(outcome.skipped, "A CRD is too costly for the background audit", "crd", name)
		next.RequeueAfter = skippedRepeatAfter
	}
	r.progress.finish(name, outcome)
	if err := r.postEvent(ctx, outcome); err != nil {
		return reconcile.Result{}, fmt.Errorf("posting an Event on the CRD %s: %w", name, err)
	}
	return next, nil
}

func (r *reconciler) postEvent(ctx context.Context, o *outcome) error {
	if len(o.findings) == 0 && o.skipped == nil {
		delete(r.lastEvents, o.subject.Name)
		return nil
	}
	event := newEvent(o, r.Identity)
	if event.Name == r.lastEvents[o.subject.Name] {
		return nil
	}
	_, err := r.api.Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	r.lastEvents[o.subject.Name] = event.Name
	return nil
}
