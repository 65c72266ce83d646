package celsyntax

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

// Macro is the CEL macro that a loop was expanded from.
type Macro int8

// The macros that decide by a predicate.
const (
	OtherMacro Macro = iota
	All
	Exists
	ExistsOne
	Filter
)

// MacroOf recognises a macro by the step of its loop, and returns its predicate.
func MacroOf(loop ast.ComprehensionExpr) (Macro, ast.Expr) {
	step := loop.LoopStep().AsCall()
	switch args := step.Args(); step.FunctionName() {
	case operators.LogicalAnd:
		return All, args[1]
	case operators.LogicalOr:
		return Exists, args[1]
	case operators.Conditional:
		added := args[1].AsCall().Args()
		if len(added) == 2 && added[1].Kind() == ast.LiteralKind {
			return ExistsOne, args[0]
		}
		if len(added) == 2 && added[1].AsList().Size() == 1 && added[1].AsList().Elements()[0].AsIdent() == loop.IterVar() {
			return Filter, args[0]
		}
	}
	return OtherMacro, nil
}

// Operands returns a call's arguments, after its receiver if it has one.
func Operands(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

// Parts returns the expressions directly inside one. The slice must not be changed.
func Parts(e ast.Expr) []ast.Expr {
	switch e.Kind() {
	case ast.SelectKind:
		return []ast.Expr{e.AsSelect().Operand()}
	case ast.CallKind:
		return Operands(e.AsCall())
	case ast.ListKind:
		return e.AsList().Elements()
	case ast.MapKind:
		var parts []ast.Expr
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
		return parts
	case ast.StructKind:
		var parts []ast.Expr
		for _, entry := range e.AsStruct().Fields() {
			parts = append(parts, entry.AsStructField().Value())
		}
		return parts
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		return []ast.Expr{loop.IterRange(), loop.AccuInit(), loop.LoopStep(), loop.Result()}
	default:
		return nil
	}
}

// Constant returns a literal as a JSON value, or nil.
func Constant(e ast.Expr) any {
	if e.Kind() != ast.LiteralKind {
		return nil
	}
	switch value := e.AsLiteral().Value().(type) {
	case string, int64, float64, bool:
		return value
	default:
		return nil
	}
}

// Literals returns the constants of a list that has nothing else, or of a single constant.
func Literals(e ast.Expr) (values []any, ok bool) {
	if e.Kind() != ast.ListKind {
		return []any{Constant(e)}, Constant(e) != nil
	}
	for _, element := range e.AsList().Elements() {
		if Constant(element) == nil {
			return nil, false
		}
		values = append(values, Constant(element))
	}
	return values, true
}

// Orderings says for each comparison whether it holds if the left side is less than, equal to and greater than the right.
var Orderings = map[string][3]bool{
	operators.Less:          {true, false, false},
	operators.LessEquals:    {true, true, false},
	operators.Equals:        {false, true, false},
	operators.NotEquals:     {true, false, true},
	operators.GreaterEquals: {false, true, true},
	operators.Greater:       {false, false, true},
}

// Holds reports whether a comparison is true of two values in that order, which is -1, 0 or 1.
func Holds(operator string, order int) (holds, isComparison bool) {
	results, isComparison := Orderings[operator]
	return results[order+1], isComparison
}

// StringTests holds CEL's functions that test a string against a constant.
var StringTests = map[string]func(s, constant string) bool{
	"startsWith": strings.HasPrefix,
	"endsWith":   strings.HasSuffix,
	"contains":   strings.Contains,
	"matches":    func(s, source string) bool { return pattern.Matches(source, s) },
}

// Condition asks that a boolean part of an expression has a value, or that a list or map is not empty.
type Condition struct {
	Expr ast.Expr
	Want bool
}

// IsInt reports whether a part has the type int.
func (a *Analysis) IsInt(e ast.Expr) bool {
	return a.Expression.AST.NativeRep().GetType(e.ID()).Kind() == types.IntKind
}

// IsBool reports whether a part has the type bool.
func (a *Analysis) IsBool(e ast.Expr) bool {
	return a.Expression.AST.NativeRep().GetType(e.ID()).Kind() == types.BoolKind
}
