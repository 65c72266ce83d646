package mutation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Apply describes a `kubectl apply` of one manifest.
type Apply struct {
	// Namespace is kubectl's -n. It may be empty.
	Namespace string
	// Scope is that of the manifest's kind. If it is unknown, metadata.namespace is left alone.
	Scope Scope
	// Old is the object before the apply, as stored or as an earlier manifest. It is nil on a create.
	Old    map[string]any
	Author Author
}

// NamespaceError says that a manifest names another namespace than the given one, which kubectl refuses.
type NamespaceError struct {
	Manifest, Given string
}

func (e *NamespaceError) Error() string {
	return fmt.Sprintf("the object's namespace %q differs from the given namespace %q", e.Manifest, e.Given)
}

// Preview returns what kubectl and admission would change in a manifest. The
// only error is a *NamespaceError.
func Preview(manifest map[string]any, apply Apply) (Result, error) {
	result, err := apply.placeInNamespace(manifest)
	if err != nil {
		return Result{}, err
	}
	result.add(fill(manifest, slices.Concat(admittedReferences(manifest), webhookReferences(manifest)), apply.Namespace))
	if takesCause(manifest) && apply.Namespace != systemNamespace {
		result.add(apply.write(manifest).resultFor(manifest))
	}
	return result, nil
}

func (a Apply) placeInNamespace(manifest map[string]any) (Result, error) {
	at := fieldpath.Pointer{"metadata", "namespace"}
	explicit := getString(manifest, at...)
	switch {
	case a.Scope == ScopeCluster && explicit != "":
		return Result{Edits: []Edit{{At: at, Remove: true, Reason: "the kind is cluster-scoped"}}}, nil
	case a.Scope != ScopeNamespaced || a.Namespace == "" || a.Namespace == explicit || !mapOrAbsent(manifest["metadata"]):
		return Result{}, nil
	case explicit != "":
		return Result{}, &NamespaceError{Manifest: explicit, Given: a.Namespace}
	default:
		return Result{Edits: []Edit{{At: at, Value: a.Namespace, Reason: "namespace filled"}}}, nil
	}
}

// write returns the update that the API server would make of the apply.
func (a Apply) write(manifest map[string]any) write {
	next, old := readWorkload(manifest), readWorkload(a.Old)
	next.template, old.template = withoutDefaults(next.template), withoutDefaults(old.template)
	next.declared = next.cause.present

	// An apply keeps what others have set on a stored object.
	if getString(a.Old, "metadata", "uid") != "" {
		lastApplied := getString(annotations.of(a.Old), "kubectl.kubernetes.io/last-applied-configuration")
		if !next.cause.present && !old.declared && !strings.Contains(lastApplied, `"`+CauseAnnotation+`"`) {
			next.cause = old.cause
		}
		if get(manifest, "spec", "paused") == nil {
			next.paused = old.paused
		}
		if restartedAt(next.template).IsZero() {
			forgetRestart(old.template)
		}
	}
	return write{next: next, old: old, author: a.Author}
}

func forgetRestart(template map[string]any) {
	delete(annotations.of(template), restartAnnotation)
	if len(annotations.of(template)) == 0 {
		delete(asMap(template["metadata"]), string(annotations))
	}
}
