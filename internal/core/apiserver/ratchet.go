package apiserver

import (
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// ratchet decides which violations an update is forgiven because the stored object has the same value.
type ratchet struct {
	root       *schema.Node
	old        map[string]any
	statusOnly bool
	// correlation pairs each new value with its old one. It is nil if no value is ratcheted.
	correlation *common.CorrelatedObject
}

func newRatchet(v *schema.Version, object, old map[string]any, statusOnly bool) ratchet {
	r := ratchet{root: v.Root(), old: old, statusOnly: statusOnly}
	if old != nil && (!statusOnly || v.CRD.Release.Has(schema.StatusRatcheting)) {
		r.correlation = celrule.Correlate(v.Root(), object, old)
	}
	return r
}

// forgives reports whether the value that has the constraint is unchanged. An allOf, anyOf, oneOf or not belongs to
// the value that it is declared on, whatever fields it names. Where a value has no old one, as in a list without
// keys, its nearest ancestor that has one must be unchanged.
func (r ratchet) forgives(broken *schema.Violation) bool {
	if r.correlation == nil || neverRatcheted(broken) {
		return false
	}
	nearest := r.correlation
	for depth, key := range broken.At {
		// The validator skips these keys in the value that it starts at, which for a status write is status.
		startsHere := depth == 0 || depth == 1 && r.statusOnly && broken.Rule == nil
		if startsHere && (key == "apiVersion" || key == "kind") {
			break
		}
		below := correlatedBelow(nearest, key)
		if below == nil {
			break
		}
		nearest = below
	}
	return nearest.CachedDeepEqual()
}

func correlatedBelow(c *common.CorrelatedObject, key string) *common.CorrelatedObject {
	if _, isList := c.Value.([]any); !isList {
		return c.Key(key)
	}
	index, err := strconv.Atoi(key)
	if err != nil {
		return nil
	}
	return c.Index(index)
}

// forgivesListTypes reports whether the old object has a duplicate in any list, for which all duplicates are forgiven.
func (r ratchet) forgivesListTypes() bool {
	return len(listtype.ValidateListSetsAndMaps(nil, &r.root.Structural, r.old)) > 0
}

// neverRatcheted reports whether a violation also refuses an update that leaves its value alone, such as the removal
// of a finalizer. Those are the faults of metadata, embedded resources and the scale paths, rules that fail to run or
// use oldSelf, and constraints at the root, whose metadata the API server never takes to be unchanged.
func neverRatcheted(v *schema.Violation) bool {
	return v.Err != nil || v.Rule != nil && celrule.Test(v.Rule).UsesOldSelf || v.Node.Step == schema.Root
}
