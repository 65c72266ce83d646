package celrule

import (
	"reflect"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/parser"
	"k8s.io/apiserver/pkg/cel/common"
)

// The API server's objects run a regular expression on the name of each field that a rule reads, which is half of
// what a rule costs. The values in this file spare that. The API server's values do not always compare equal to
// them, so they are given only to an expression that passes no object to a function.

// onlyReadsFields reports whether an expression does no more with objects than to select their fields, and to
// count, index, filter and loop over lists of them.
func onlyReadsFields(checked *ast.AST) bool {
	mayHoldObject := func(operand ast.Expr) bool { return mayBeOrHoldObject(checked.GetType(operand.ID())) }
	onlyReads := true
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		call := expr.AsCall() // It has no operands if the part is no call.
		passesObject := slices.ContainsFunc(call.Args(), mayHoldObject) || call.IsMemberFunction() && mayHoldObject(call.Target())
		if passesObject && !leavesObjectsAlone(call) {
			onlyReads = false
		}
	}))
	return onlyReads
}

func mayBeOrHoldObject(t *types.Type) bool {
	return t.Kind() == types.StructKind || t.Kind() == types.DynKind || slices.ContainsFunc(t.Parameters(), mayBeOrHoldObject)
}

func leavesObjectsAlone(call ast.CallExpr) bool {
	switch call.FunctionName() {
	case overloads.Size, operators.Index, operators.Conditional:
		return true
	case operators.Add:
		return call.Args()[0].AsIdent() == parser.HiddenAccumulatorName
	default:
		return false
	}
}

// quickValue is common.UnstructuredToVal for an expression that only reads fields.
func quickValue(value any, schema *view) ref.Val {
	if fields, isMap := value.(map[string]any); isMap && schema.isPlainObject {
		return &quickObject{fields, schema}
	}
	converted := common.UnstructuredToVal(value, schema)
	if list, isList := converted.(traits.Lister); isList && schema.items().isPlainObject {
		return &quickList{list, value.([]any), schema.items()}
	}
	return converted
}

type quickObject struct {
	fields map[string]any
	schema *view
}

func (o *quickObject) find(identifier ref.Val) (_ ref.Val, found bool) {
	spelling, _ := identifier.(types.String)
	property, isDeclared := o.schema.byIdentifier()[string(spelling)]
	if !isDeclared {
		return o.plain().(traits.Mapper).Find(identifier)
	}
	value := o.fields[property.name]
	if value == nil {
		return nil, false
	}
	return quickValue(value, property.schema), true
}

func (o *quickObject) IsSet(identifier ref.Val) ref.Val {
	value, found := o.find(identifier)
	if types.IsError(value) {
		return value
	}
	return types.Bool(found)
}

func (o *quickObject) Get(identifier ref.Val) ref.Val {
	if value, found := o.find(identifier); found {
		return value
	}
	return o.plain().(traits.Mapper).Get(identifier)
}

func (o *quickObject) plain() ref.Val { return common.UnstructuredToVal(o.fields, o.schema) }

func (o *quickObject) ConvertToNative(t reflect.Type) (any, error) {
	return o.plain().ConvertToNative(t)
}
func (o *quickObject) ConvertToType(t ref.Type) ref.Val { return o.plain().ConvertToType(t) }
func (o *quickObject) Equal(other ref.Val) ref.Val      { return o.plain().Equal(other) }
func (o *quickObject) Type() ref.Type                   { return types.MapType }
func (o *quickObject) Value() any                       { return o.fields }

// quickList is the API server's list, with quick items.
type quickList struct {
	traits.Lister
	items      []any
	itemSchema *view
}

func (l *quickList) Get(index ref.Val) ref.Val {
	if i, isInt := index.(types.Int); isInt && i >= 0 && int(i) < len(l.items) {
		return quickValue(l.items[i], l.itemSchema)
	}
	return l.Lister.Get(index)
}

func (l *quickList) Iterator() traits.Iterator {
	items := make([]ref.Val, len(l.items))
	for i, item := range l.items {
		items[i] = quickValue(item, l.itemSchema)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items).Iterator()
}
