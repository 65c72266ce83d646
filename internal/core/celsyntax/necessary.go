package celsyntax

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// This file reads off an expression what must be so for it to be true. Unlike plans, that is certain.

// Choices returns the only values of n with which the expression can be true, if its syntax says so.
func (a *Analysis) Choices(n *schema.Node) ([]any, bool) { return a.choices(a.Root(), n) }

func (a *Analysis) choices(e ast.Expr, n *schema.Node) ([]any, bool) {
	switch args := e.AsCall().Args(); e.AsCall().FunctionName() {
	case operators.LogicalAnd:
		if values, ok := a.choices(args[0], n); ok {
			return values, true
		}
		return a.choices(args[1], n)
	case operators.LogicalOr:
		left, leftOK := a.choices(args[0], n)
		right, rightOK := a.choices(args[1], n)
		return slices.Concat(left, right), leftOK && rightOK
	case operators.Equals, operators.In:
		for i, arg := range args {
			if ref, _ := a.Ref(arg); ref == (Ref{Node: n}) && arg.Kind() != ast.CallKind {
				return Literals(args[1-i])
			}
		}
	}
	return nil, false
}

// Ensures reports whether some conditions plainly include a has() of the field.
func (a *Analysis) Ensures(conditions []Condition, field Ref) bool {
	return slices.ContainsFunc(conditions, func(c Condition) bool {
		args := c.Expr.AsCall().Args()
		switch name := c.Expr.AsCall().FunctionName(); {
		case name == operators.LogicalNot:
			return a.Ensures([]Condition{{args[0], !c.Want}}, field)
		case name == operators.LogicalAnd && c.Want, name == operators.LogicalOr && !c.Want:
			return a.Ensures([]Condition{{args[0], c.Want}, {args[1], c.Want}}, field)
		default:
			tested, _ := a.Ref(c.Expr)
			return c.Want && c.Expr.AsSelect().IsTestOnly() && tested.Node == field.Node && tested.Old == field.Old
		}
	})
}

// Patterns returns patterns that n must match for the expression to be true, as far as its syntax says.
func (a *Analysis) Patterns(n *schema.Node) []string { return a.patterns(a.Root(), n) }

func (a *Analysis) patterns(e ast.Expr, n *schema.Node) []string {
	name, args := e.AsCall().FunctionName(), Parts(e)
	if name == operators.LogicalAnd {
		return append(a.patterns(args[0], n), a.patterns(args[1], n)...)
	}
	if StringTests[name] == nil || len(args) != 2 || args[0].Kind() == ast.CallKind {
		return nil
	}
	constant, isString := Constant(args[1]).(string)
	if ref, _ := a.Ref(args[0]); !isString || ref != (Ref{Node: n}) {
		return nil
	}
	quoted := regexp.QuoteMeta(constant)
	return []string{map[string]string{"matches": constant, "startsWith": "^" + quoted, "endsWith": quoted + "$", "contains": quoted}[name]}
}
