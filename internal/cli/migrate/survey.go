package migrate

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Survey takes each object from the versions that it may be stored in to the storage version and back,
// and reports the values that do not return. It writes nothing.
//
// With a conversion webhook that trip is a dry-run write through the old version.
func (m *Migration) Survey(ctx context.Context) (*Result, error) {
	return m.SurveyFor(ctx, m.CRD)
}

// SurveyFor is Survey for a CRD that is to replace the installed one. It cannot try that CRD's webhook.
func (m *Migration) SurveyFor(ctx context.Context, planned *writer.CRD) (*Result, error) {
	result := newResult(planned)
	next := planned.Schema()
	if next.ConvertsByWebhook() && planned != m.CRD {
		return result, nil
	}
	for _, v := range m.oldVersions(next) {
		if !v.Served {
			result.addUnserved(v, "the conversion webhook cannot be tried on the objects that are stored in it")
			continue
		}
		count, err := m.eachObject(ctx, v, "checking "+v.Name, func(ctx context.Context, object *writer.Object) error {
			if next.ConvertsByWebhook() {
				return m.tryWebhook(ctx, v, object, result)
			}
			result.addTrip(v, object, pruneByStorage(next, v, object))
			return nil
		})
		result.Objects = max(result.Objects, count)
		if err := result.takeListError(v, err); err != nil {
			return result, err
		}
	}
	return result, nil
}

// oldVersions returns the installed versions that show what a move to next's storage version could lose.
func (m *Migration) oldVersions(next *schema.CRD) []*schema.Version {
	installed := m.CRD.Schema()
	var old []*schema.Version
	for _, v := range installed.Versions {
		switch {
		case v.Name == next.Storage().Name || !slices.Contains(m.CRD.StoredVersions(), v.Name):
		case v.Served || next.ConvertsByWebhook():
			old = append(old, v)
		default:
			// Of an object in a version that is not served, users see what the served ones show.
			old = append(old, installed.Served()...)
		}
	}
	if next.ConvertsByWebhook() {
		return old
	}
	old = slices.DeleteFunc(old, func(v *schema.Version) bool { return v.Name == next.Storage().Name || v.SharesSchema(next.Storage()) })
	return schema.DistinctSchemas(old)
}

// pruneByStorage returns how an object reads through its version once it is stored without a webhook.
func pruneByStorage(next *schema.CRD, v *schema.Version, object *writer.Object) map[string]any {
	content := runtime.DeepCopyJSON(object.Object)
	next.Storage().Root().PruneStored(content)
	next.Storage().Root().ApplyDefaults(content)
	v.Root().PruneStored(content)
	return content
}

func (m *Migration) tryWebhook(ctx context.Context, v *schema.Version, object *writer.Object, result *Result) error {
	returned, err := m.writeUnchanged(ctx, v, object, nil, writer.DryRun)
	switch {
	case err == nil:
		result.addTrip(v, object, returned.Object)
	case errors.Is(err, errDeleted), errors.Is(err, errOvertaken):
		// Nothing of the object is left in the old version.
	case isConversionFailure(err):
		return &listError{err}
	case writer.IsRefusal(err):
		result.addRefusal(v, object, err)
	default:
		return err
	}
	return nil
}

func (r *Result) addTrip(v *schema.Version, sent *writer.Object, returned map[string]any) {
	for _, difference := range lostValues(v, sent.Object, returned) {
		kind := losesValue
		if isDefault(v, difference) {
			kind = losesDefault
		}
		r.addLoss(kind, v, sent, difference)
	}
}

// isDefault reports whether a value that is gone is the one that every read through the version fills in.
func isDefault(v *schema.Version, difference roundtrip.Difference) bool {
	node, undeclared := v.Root().Follow(difference.At)
	if difference.Kind != roundtrip.Lost || len(undeclared) > 0 || !node.HasDefault() {
		return false
	}
	return jsonvalue.Equal(difference.Before, node.WithDefaults(node.Default.Object))
}

// TryWrites makes a dry-run write of each object, and reports those that could not be rewritten under a CRD
// that is to replace the installed one either. What that CRD's schema makes of them is for a review to say.
func (m *Migration) TryWrites(ctx context.Context, planned *writer.CRD) (*Result, error) {
	result := newResult(planned)
	through := m.writeVersion()
	if through == nil {
		return result, nil
	}
	keepsSchema := equality.Semantic.DeepEqual(through.Schema, planned.Schema().Storage().Schema)
	writesAll := m.HasOldVersions() || planned.Schema().Storage().Name != m.CRD.Schema().Storage().Name
	managers := m.managers()
	managers.Storage = planned.Schema().Storage()
	count, err := m.eachObject(ctx, through, "trying writes", func(ctx context.Context, object *writer.Object) error {
		if !writesAll && !managers.AreStale(object.GetManagedFields()) {
			return nil
		}
		tried, err := m.writeUnchanged(ctx, through, object, nil, writer.DryRun)
		switch {
		case err == nil:
			for _, difference := range lostValues(through, object.Object, tried.Object) {
				result.addLoss(wouldBeMutated, through, object, difference)
			}
		case errors.Is(err, errDeleted), errors.Is(err, errOvertaken), apierrors.IsInvalid(err) && !keepsSchema:
		case writer.IsRefusal(err):
			result.addRefusal(through, object, err)
		default:
			return err
		}
		return nil
	})
	result.Objects = count
	return result, result.takeListError(through, err)
}
