package celrule

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// binding is the value of one field and its old value, which the rules of that field share.
type binding struct {
	value, old any
	// Each is nil until a rule needs it.
	plain, quick *variables
}

// variablesFor returns self and oldSelf as an expression of the rule sees them.
func (b *binding) variablesFor(r *schema.Rule, e *Expression) *variables {
	kept, toValue := &b.plain, plainValue
	if e.onlyReadsFields {
		kept, toValue = &b.quick, quickValue
	}
	if *kept == nil {
		*kept = b.convert(r.Node, toValue)
	}
	bound := *kept
	switch {
	case !r.RunsWithoutOld():
		return bound
	case bound.oldSelf == nil:
		return &variables{bound.self, types.OptionalNone}
	default:
		return &variables{bound.self, types.OptionalOf(bound.oldSelf)}
	}
}

func (b *binding) convert(n *schema.Node, toValue func(any, *view) ref.Val) *variables {
	converted := &variables{self: toValue(b.value, valueSchema(n))}
	if b.old != nil {
		converted.oldSelf = toValue(b.old, valueSchema(n))
	}
	return converted
}

func plainValue(value any, schema *view) ref.Val { return common.UnstructuredToVal(value, schema) }

// variables is the activation of one run.
type variables struct{ self, oldSelf ref.Val }

func (v *variables) ResolveName(name string) (any, bool) {
	if name == OldSelf {
		return v.oldSelf, v.oldSelf != nil
	}
	return v.self, name == Self
}

func (*variables) Parent() interpreter.Activation { return nil }
