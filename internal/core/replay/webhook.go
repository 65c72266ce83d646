package replay

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// faithfulWebhook stands for a conversion webhook that cannot be called, and is taken to go on converting
// an object to one version as it did for the list. What it gives for any other version is not known.
type faithfulWebhook struct {
	version string
	view    map[string]any
}

func (w faithfulWebhook) Convert(_ context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	if to.Name == w.version {
		return runtime.DeepCopyJSON(w.view), nil
	}
	return map[string]any{"apiVersion": to.APIVersion(), "kind": object["kind"], "metadata": object["metadata"]}, nil
}

// webhookCalls calls the real conversion webhook, once for each conversion of one object.
type webhookCalls struct {
	converter apiserver.Converter
	answers   map[string]map[string]any
	// err is the first failure. No call follows it.
	err error
}

func (w *webhookCalls) forget() { w.answers = map[string]map[string]any{} }

func (w *webhookCalls) Convert(ctx context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	object = runtime.DeepCopyJSON(object)
	unstructured.RemoveNestedField(object, "metadata", "labels", replayLabel)
	if labels, _ := (fieldpath.Pointer{"metadata", "labels"}).Get(object); jsonvalue.IsEmpty(labels) {
		unstructured.RemoveNestedField(object, "metadata", "labels")
	}
	unstructured.RemoveNestedField(object, "metadata", "generation")
	request, err := json.Marshal([]any{to.Name, object})
	if err != nil {
		return nil, err
	}
	if w.err == nil && w.answers[string(request)] == nil {
		w.answers[string(request)], w.err = w.converter.Convert(ctx, object, to)
	}
	if w.err != nil {
		return nil, w.err
	}
	return runtime.DeepCopyJSON(w.answers[string(request)]), nil
}

// convertedByWebhook returns what etcd holds for an object that is stored in v, as far as that can be known.
func (l *Listing) convertedByWebhook(ctx context.Context, view map[string]any, v *schema.Version) (stored map[string]any, possible bool) {
	r := l.replay
	var converter apiserver.Converter = faithfulWebhook{l.Version.Name, view}
	switch {
	case v == l.Version:
		return view, true
	case r.webhook != nil:
		converter = r.webhook
	case !r.next.ConvertsByWebhook():
		return nil, false // Nothing is left to turn it into the view.
	}
	stored, err := converter.Convert(ctx, view, v)
	return stored, err == nil
}

// lostInNewStorage finds, without calling the webhook, the values that a move of storage loses: those that
// the new storage version does not declare, if its view of the object has nothing else that could stand for them.
func (l *Listing) lostInNewStorage(object map[string]any, others []map[string]any) (impacts []Impact) {
	storage := l.replay.next.Storage()
	if !l.replay.old.ConvertsByWebhook() || len(others) == 0 || others[0] == nil || l.Beside[0].Name != storage.Name {
		return nil
	}
	beside := others[0]
	for _, key := range []string{"labels", "annotations"} {
		before, _ := fieldpath.Pointer{"metadata", key}.Get(object)
		after, _ := fieldpath.Pointer{"metadata", key}.Get(beside)
		if !jsonvalue.Equal(before, after) {
			return nil
		}
	}
	changes := differences(l.Version, object, beside)
	// A field that the version gains may be where the webhook puts a value, which is pruned today.
	gainsFields := !keepsAllOf(l.Beside[0].Root(), storage.Root())
	if gainsFields || slices.ContainsFunc(changes, func(d roundtrip.Difference) bool { return d.After != nil }) {
		return nil
	}
	for _, difference := range changes {
		if _, undeclared := storage.Root().Follow(difference.At); len(undeclared) > 0 {
			impacts = append(impacts, impactOfDifference(Update, l.Version, storage, difference))
		}
	}
	return impacts
}
