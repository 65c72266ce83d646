// Package celsyntax reads off the syntax of a CEL rule which fields it uses and what it requires of them.
package celsyntax

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Ref is the field that a part of an expression stands for.
type Ref struct {
	Node *schema.Node
	// Old is set if it is reached from oldSelf.
	Old bool
	// Wrapped is set if it is a CEL optional, which reads without failing where the field is missing.
	Wrapped bool
	// IsKey is set if it stands for a key of the map Node, and not for the map.
	IsKey bool
	// Key is the constant key by which a map's value is read, if any.
	Key string
}

// Analysis ties the parts of one expression to the fields that they read.
type Analysis struct {
	Rule       *schema.Rule
	Expression *celrule.Expression
	// Mentions are the fields that the expression names, in order. Values are those of them whose value it
	// uses, beyond asking whether they are there or going through them to another.
	Mentions, Values []*schema.Node

	refs map[int64]Ref
}

// Analyze returns the analysis of a rule's test or of its messageExpression, which must have compiled.
func Analyze(r *schema.Rule, e *celrule.Expression) *Analysis {
	a := &Analysis{Rule: r, Expression: e, refs: map[int64]Ref{}}
	a.use(a.Root(), map[string]Ref{
		celrule.Self:    {Node: r.Node},
		celrule.OldSelf: {Node: r.Node, Old: true, Wrapped: r.RunsWithoutOld()},
	})
	return a
}

// Root returns the whole expression.
func (a *Analysis) Root() ast.Expr { return a.Expression.AST.NativeRep().Expr() }

// Ref returns the field that a part stands for. For has(), it is the field that is asked about.
func (a *Analysis) Ref(e ast.Expr) (Ref, bool) {
	ref, found := a.refs[e.ID()]
	return ref, found
}

func addNode(nodes *[]*schema.Node, n *schema.Node) {
	if n != nil && !slices.Contains(*nodes, n) {
		*nodes = append(*nodes, n)
	}
}

// use resolves a part whose value is used.
func (a *Analysis) use(e ast.Expr, scope map[string]Ref) Ref {
	ref := a.resolve(e, scope)
	addNode(&a.Values, ref.Node)
	return ref
}

// resolve returns the field that a part stands for; Node is nil if it stands for none.
func (a *Analysis) resolve(e ast.Expr, scope map[string]Ref) (ref Ref) {
	switch e.Kind() {
	case ast.IdentKind:
		ref = scope[e.AsIdent()]
	case ast.SelectKind:
		ref = selected(a.resolve(e.AsSelect().Operand(), scope), e.AsSelect().FieldName())
	case ast.CallKind:
		ref = a.resolveCall(e.AsCall(), scope)
	case ast.ComprehensionKind:
		ref = a.resolveLoop(e.AsComprehension(), scope)
	default:
		for _, part := range Parts(e) {
			a.use(part, scope)
		}
	}
	if ref.Node == nil {
		return Ref{}
	}
	a.refs[e.ID()] = ref
	addNode(&a.Mentions, ref.Node)
	if e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() {
		return Ref{}
	}
	return ref
}

func selected(from Ref, identifier string) Ref {
	if from.Node == nil || from.IsKey {
		return Ref{}
	}
	ref := Ref{Node: from.Node.Selected(identifier), Old: from.Old, Wrapped: from.Wrapped}
	if from.Node.MapValue != nil {
		ref.Key = identifier
	}
	return ref
}

func (a *Analysis) resolveCall(call ast.CallExpr, scope map[string]Ref) (ref Ref) {
	args := Operands(call)
	switch name := call.FunctionName(); name {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		from := a.resolve(args[0], scope)
		a.use(args[1], scope)
		if key, constant := Constant(args[1]).(string); constant {
			ref = selected(from, key)
		} else if from.Node != nil && !from.IsKey {
			ref = Ref{Node: from.Node.Element(), Old: from.Old, Wrapped: from.Wrapped}
		}
		ref.Wrapped = ref.Wrapped || name != operators.Index
	case "hasValue":
		a.resolve(args[0], scope)
	case "value", "orValue", "dyn":
		ref = a.resolve(args[0], scope)
		ref.Wrapped = false
		for _, fallback := range args[1:] {
			a.use(fallback, scope)
		}
	default:
		for _, arg := range args {
			a.use(arg, scope)
		}
	}
	return ref
}

func (a *Analysis) resolveLoop(loop ast.ComprehensionExpr, outer map[string]Ref) Ref {
	over := a.use(loop.IterRange(), outer)
	scope := maps.Clone(outer)
	scope[loop.AccuVar()] = a.resolve(loop.AccuInit(), outer)
	var index, element Ref
	if over.Node != nil {
		element = Ref{Node: over.Node.Element(), Old: over.Old}
		if over.Node.MapValue != nil {
			index = Ref{Node: over.Node, Old: over.Old, IsKey: true}
		}
	}
	switch {
	case loop.HasIterVar2():
		scope[loop.IterVar()], scope[loop.IterVar2()] = index, element
	case index.IsKey:
		scope[loop.IterVar()] = index
	default:
		scope[loop.IterVar()] = element
	}
	a.use(loop.LoopStep(), scope)
	a.use(loop.Result(), scope)
	if macro, _ := MacroOf(loop); macro == Filter && !index.IsKey {
		return over
	}
	return Ref{}
}

// Subject returns the innermost field that holds all that the expression is about.
func (a *Analysis) Subject() *schema.Node {
	var subject *schema.Node
	for _, n := range a.Mentions {
		onlyOnTheWay := !slices.Contains(a.Values, n) && slices.ContainsFunc(a.Mentions, func(m *schema.Node) bool { return m.Parent == n })
		if subject == nil && !onlyOnTheWay {
			subject = n
		} else if !onlyOnTheWay {
			subject = subject.Nearest(n.Within)
		}
	}
	return cmp.Or(subject, a.Rule.Node)
}

// Compared returns the fields below the rule's own whose old value the expression uses.
func (a *Analysis) Compared() []*schema.Node {
	old := map[*schema.Node]bool{}
	for _, ref := range a.refs {
		old[ref.Node] = old[ref.Node] || ref.Old
	}
	return slices.DeleteFunc(slices.Clone(a.Values), func(n *schema.Node) bool { return n == a.Rule.Node || !old[n] })
}
