package schema

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Prune drops from a value of n, in place, what the API server's decoder drops: unknown fields, nulls
// that are not allowed, and what embedded metadata cannot hold. It returns the unknown fields, and an
// error for embedded metadata of the wrong type.
func (n *Node) Prune(value any) (unknown []fieldpath.Pointer, malformed *field.Error) {
	var paths []string
	if n.mayPrune(value) {
		s := &n.Structural
		if n.KeepsUnknown() && !s.XPreserveUnknownFields {
			inherited := *s
			inherited.XPreserveUnknownFields, s = true, &inherited
		}
		paths = pruning.PruneWithOptions(value, s, n.IsResource(), structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		defaulting.PruneNonNullableNullsWithoutDefaults(value, s)
	}
	if n.tree.hasEmbedded {
		var inMetadata []string
		malformed, inMetadata = objectmeta.CoerceWithOptions(nil, value, &n.Structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
		paths = append(paths, inMetadata...)
	}
	for _, path := range paths {
		unknown = append(unknown, fieldpath.Resolve(value, path))
	}
	return unknown, malformed
}

// mayPrune spares most values the API server's pruning, which copies a schema to the heap for each field that it meets.
func (n *Node) mayPrune(value any) bool { return !n.tree.neverPrunes && n.EffectOn(value) == MayPrune }

// PruneStored is Prune for an object on its way to or from etcd, where nothing is reported and malformed
// embedded metadata is dropped. n is the root.
func (n *Node) PruneStored(object map[string]any) {
	if n.mayPrune(object) {
		pruning.Prune(object, &n.Structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(object, &n.Structural)
	}
	if n.tree.hasEmbedded {
		_ = objectmeta.Coerce(nil, object, &n.Structural, false, true) // It fails only on what it is told to drop.
	}
}

// ApplyDefaults applies the defaults below n to a value, in place.
func (n *Node) ApplyDefaults(value any) {
	switch n.EffectOn(value) {
	case LeavesAlone:
	case MayDefault:
		n.addDefaults(value, false) // The API server's code would copy the schema of each field, set or not.
	case MayPrune:
		defaulting.Default(value, &n.Structural)
	}
}

// WithDefaults returns a copy of a value with the defaults below n applied.
func (n *Node) WithDefaults(value any) any {
	value = runtime.DeepCopyJSONValue(value)
	n.ApplyDefaults(value)
	return value
}

// DefaultsMayBePruned is false where the API server has made sure that every default survives pruning.
func (t *Tree) DefaultsMayBePruned() bool { return t.prepared().hasEmbedded || t.hasDefaultInMap }
