package migrate

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
)

var (
	errDeleted = errors.New("the object was deleted")
	// errOvertaken comes with the object as it is now. The other write has stored it in the storage version.
	errOvertaken = errors.New("someone else wrote the object first")
)

// retryDelays are the pauses after a failure that may pass.
var retryDelays = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second}

const managedFieldsPath = "/metadata/managedFields"

var managedFields = fieldpath.Pointer{"metadata", "managedFields"}

// writeUnchanged stores an object again if nobody has written it since it was read. It sends none of
// the object's values, and only the steps that change managedFields.
func (m *Migration) writeUnchanged(ctx context.Context, through *schema.Version, object *writer.Object, steps []writer.PatchStep, mode writer.Mode) (*writer.Object, error) {
	precondition := writer.PatchStep{Op: "replace", Path: "/metadata/resourceVersion", Value: object.GetResourceVersion()}
	wasOvertaken := func(current *writer.Object) bool { return current.GetResourceVersion() != object.GetResourceVersion() }
	return m.patch(ctx, through, object, append(steps, precondition), mode, wasOvertaken)
}

// writeManagers changes an object's managedFields if nobody has changed those since it was read. Unlike
// a resourceVersion, that condition can be met on an object that is written all the time.
func (m *Migration) writeManagers(ctx context.Context, through *schema.Version, object *writer.Object, steps []writer.PatchStep) (*writer.Object, error) {
	read, _ := managedFields.Get(object.Object)
	precondition := writer.PatchStep{Op: "test", Path: managedFieldsPath, Value: read}
	wasOvertaken := func(current *writer.Object) bool {
		now, _ := managedFields.Get(current.Object)
		return !jsonvalue.Equal(read, now)
	}
	return m.patch(ctx, through, object, append([]writer.PatchStep{precondition}, steps...), writer.Persist, wasOvertaken)
}

// patch tells by a read why a write failed, since an admission webhook can refuse with any status,
// and a missing namespace gives a 404 for an object that is there.
func (m *Migration) patch(
	ctx context.Context, through *schema.Version, object *writer.Object, steps []writer.PatchStep, mode writer.Mode, wasOvertaken func(*writer.Object) bool,
) (*writer.Object, error) {
	for attempt := 0; ; attempt++ {
		written, err := m.Client.PatchObject(ctx, through, object, steps, mode)
		if err == nil {
			return written, nil
		}
		current, readErr := m.Client.ReadAgain(ctx, through, object)
		switch {
		case apierrors.IsNotFound(readErr):
			return nil, errDeleted
		case readErr == nil && wasOvertaken(current):
			return current, errOvertaken
		case !mayPass(err) || attempt == len(retryDelays):
			return nil, err
		}
		if err := writer.Sleep(ctx, retryDelays[attempt]); err != nil {
			return nil, err
		}
	}
}

func mayPass(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || status.ErrStatus.Code >= 500 || apierrors.IsConflict(err)
}

// steps returns the patch that brings managedFields up to date, which is empty if there are none.
func (m Managers) steps(entries []metav1.ManagedFieldsEntry) ([]writer.PatchStep, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	updated, err := m.Updated(entries)
	if len(updated) == 0 {
		updated = []metav1.ManagedFieldsEntry{{}} // This is how a write clears managedFields.
	}
	return []writer.PatchStep{{Op: "add", Path: managedFieldsPath, Value: updated}}, err
}

// lostValues returns the values of an object that another state of it lacks or has otherwise.
func lostValues(v *schema.Version, before, after map[string]any) []roundtrip.Difference {
	var lost []roundtrip.Difference
	for _, d := range roundtrip.Compare(v.Root(), before, after) {
		// Webhooks keep their own records in annotations, and renew them on every write.
		isRenewed := d.Kind == roundtrip.Changed && d.At.Within(fieldpath.Pointer{"metadata", "annotations"})
		if d.LosesData() && d.Before != nil && !isRenewed {
			lost = append(lost, d)
		}
	}
	return lost
}
