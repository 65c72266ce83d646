package witness

import (
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/pkg/crd"
)

// JudgeWrite returns the constraints that a create, or an update of old, breaks. A status that the
// status subresource guards counts as written through it, after the rest.
func (b *Builder) JudgeWrite(object, old map[string]any) []crd.Violation {
	if _, hasStatus := object["status"]; old == nil && hasStatus && b.version.HasStatus() {
		old = maps.Clone(object)
		delete(old, "status")
		if violations := b.JudgeWrite(old, nil); len(violations) > 0 {
			return violations
		}
	}
	b.work.trials++
	root := b.version.Root()
	object, violations := b.decoded(object)
	if len(violations) > 0 {
		return violations
	}
	var previous any
	if old != nil {
		previous, _ = b.decoded(old)
	} else if b.version.HasStatus() {
		delete(object, "status")
	}
	if violations = root.Violations(object); len(violations) > 0 {
		return violations
	}
	name := root.Property("metadata").Property("name")
	if value, _ := Locate(object, name).Get(object); !allows(name, value) {
		return []crd.Violation{{Node: name, Keyword: "format"}}
	}
	for _, err := range b.version.ScaleErrors(object) {
		n, _ := root.Follow(crd.ScalePath(err.Field))
		violations = append(violations, crd.Violation{Node: n, Keyword: "scale", Err: errors.New(err.Detail)})
	}
	if len(violations) > 0 {
		return violations
	}
	return b.Run(&crd.Trial{}, root, object, previous)
}

// decoded returns a pruned and defaulted copy of an object, or what keeps it from being decoded.
func (b *Builder) decoded(object map[string]any) (map[string]any, []crd.Violation) {
	root := b.version.Root()
	object = runtime.DeepCopyJSON(object)
	if _, malformed := root.Prune(object); malformed != nil {
		n, _ := root.Follow(crd.Resolve(object, malformed.Field))
		return nil, []crd.Violation{{Node: n, Keyword: crd.EmbeddedKeyword, Key: malformed.Detail, Err: malformed}}
	}
	root.Fill(object)
	return object, nil
}
