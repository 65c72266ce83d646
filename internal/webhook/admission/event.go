package admission

import (
	"context"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/webhook/message"
)

const (
	// eventWait is how long a denial waits for its Event, which may take until eventTimeout.
	eventWait    = time.Second
	eventTimeout = 30 * time.Second
	// eventInterval keeps a controller that retries a denied write from filling etcd.
	eventInterval = time.Minute
)

// recordDenial writes an Event on the CRD, since `helm uninstall` and the garbage collector show a denial to nobody.
func (g *Guard) recordDenial(ctx context.Context, w *crdWrite, user, reasons string) {
	event := message.Event{
		CRD: w.name(), UID: w.manifests()[0].Metadata.UID,
		Controller: "crdguard.io/admission", Instance: g.options.Instance,
		Action: string(w.operation), Reason: "ChangeDenied",
		Note: message.DenialNote(w.operation, w.name(), user, reasons),
	}
	if w.operation == admissionv1.Delete {
		event.Reason = cluster.DeletionDeniedReason
	}
	event.Key = fmt.Sprintln(event.CRD, event.Note, time.Now().Truncate(eventInterval).Unix())
	if w.old != nil {
		event.Key += string(event.UID) // Each try of a create has a new one.
	}

	written := make(chan struct{})
	go func() {
		defer close(written)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), eventTimeout)
		defer cancel()
		err := g.options.API.Create(ctx, event.Object())
		if err != nil && !apierrors.IsAlreadyExists(err) {
			log.FromContext(ctx).Error(err, "Cannot write the Event of a denial")
		}
	}()
	select {
	case <-written:
	case <-time.After(eventWait):
	case <-ctx.Done():
	}
}
