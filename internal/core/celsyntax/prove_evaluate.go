package celsyntax

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// evaluator runs a rule in a scenario. What it cannot compute it leaves to the scenario to decide.
type evaluator struct {
	*scenario
	upgrade *Upgrade
	write   Write
	// upgraded is set for a rule of the new schema, which sees the object with the upgrade's alterations.
	upgraded bool

	rule      *Analysis
	variables map[string]symbol
}

// passes reports whether a rule gives true on a value.
func (e evaluator) passes(rule *Analysis, self symbol) bool {
	e.rule = rule
	e.variables = map[string]symbol{celrule.Self: self, celrule.OldSelf: e.oldSelf(self)}
	return e.condition(rule.Root()).is(true)
}

func (e evaluator) oldSelf(self symbol) symbol {
	if e.write == Create {
		return none
	}
	old := self
	if self.field != nil {
		f := *self.field
		f.inOldSelf = true
		old = e.valueOf(&f)
	}
	old.optional = e.rule.Rule.RunsWithoutOld()
	return old
}

func (e evaluator) with(variable string, value symbol) evaluator {
	e.variables = maps.Clone(e.variables)
	e.variables[variable] = value
	return e
}

// condition evaluates a part to true, false or a failure.
func (e evaluator) condition(part ast.Expr) symbol { return e.truthOf(e.evaluate(part)) }

func (e evaluator) truthOf(v symbol) symbol {
	switch {
	case v.is(true), v.is(false), v.kind == failedValue:
		return v
	case !v.isBool && e.isSo("is no boolean: "+v.name):
		return failure
	default:
		return scalarSymbol(e.isSo(v.name))
	}
}

func (e evaluator) evaluate(part ast.Expr) symbol {
	e.steps++
	if e.outOfSteps() {
		return failure
	}
	switch part.Kind() {
	case ast.LiteralKind:
		switch constant := part.AsLiteral().Value().(type) {
		case bool, int64, string:
			return scalarSymbol(constant)
		}
		return symbol{name: canonical(part, nil)}
	case ast.IdentKind:
		if value, bound := e.variables[part.AsIdent()]; bound {
			return value
		}
		return symbol{name: part.AsIdent()}
	case ast.SelectKind:
		return e.selectField(part)
	case ast.ListKind:
		return e.list(part)
	case ast.CallKind:
		return e.call(part)
	case ast.ComprehensionKind:
		return e.loop(part)
	default:
		return e.unknownResult(part, e.nameOf(part))
	}
}

// unknownResult stands for a part that cannot be computed: it fails, or gives some value of its type.
func (e evaluator) unknownResult(part ast.Expr, name string) symbol {
	if e.isSo("fails: " + name) {
		return failure
	}
	result := symbol{name: name}
	switch e.rule.Expression.AST.NativeRep().GetType(part.ID()).Kind() {
	case types.BoolKind:
		result.isBool = true
	case types.StringKind:
		result.isString = true
	case types.IntKind:
		result.whole = new(anyWhole)
	default:
	}
	return result
}

// nameOf names a part by its text, so that an old and a new rule agree on it unless the upgrade alters what it reads.
func (e evaluator) nameOf(part ast.Expr) string {
	names := map[string]string{}
	for variable, value := range e.variables {
		if value.field != nil {
			value.name = e.id(value.field)
		}
		names[variable] = callName("variable", value)
	}
	name := canonical(part, names)
	const bytesPerStep = 20
	e.steps += len(name) / bytesPerStep
	if e.upgraded && e.upgrade.Alters(e.rule.readsOf(part)) {
		name += " as altered"
	}
	return shortName(name)
}

func (e evaluator) selectField(part ast.Expr) symbol {
	selection := part.AsSelect()
	holder := e.evaluate(selection.Operand())
	switch {
	case holder.kind == failedValue:
		return failure
	case holder.optional || holder.kind == emptyOptional:
		if selection.IsTestOnly() {
			return e.unknownResult(part, callName("has ."+selection.FieldName(), holder))
		}
		return e.selectOptional(part, holder, selection.FieldName())
	case !e.hasKeys(holder):
		return e.unknownResult(part, e.nameOf(part))
	}
	value, there := e.property(holder, e.keyName(holder, selection.FieldName()))
	switch {
	case value.kind == failedValue && selection.IsTestOnly():
		return e.unknownResult(part, e.nameOf(part))
	case selection.IsTestOnly():
		return scalarSymbol(there)
	case there:
		return value
	default:
		return failure
	}
}

func (e evaluator) keyName(holder symbol, identifier string) string {
	if e.isMap(holder) {
		return identifier
	}
	return schema.Unescape(identifier)
}

// selectOptional evaluates holder.?identifier.
func (e evaluator) selectOptional(part ast.Expr, holder symbol, identifier string) symbol {
	if holder.kind == emptyOptional {
		return none
	}
	if !e.hasKeys(holder) {
		return e.unknownResult(part, e.nameOf(part))
	}
	value, there := e.property(holder, e.keyName(holder, identifier))
	switch {
	case !there:
		return none
	case value.kind == failedValue:
		return e.unknownResult(part, e.nameOf(part))
	default:
		return value.wrapped()
	}
}

func (e evaluator) list(part ast.Expr) symbol {
	if len(part.AsList().OptionalIndices()) > 0 {
		return e.unknownResult(part, e.nameOf(part))
	}
	items, ok := e.evaluateAll(part.AsList().Elements())
	if !ok {
		return failure
	}
	return listSymbol(items)
}

// evaluateAll is false if one of the parts fails.
func (e evaluator) evaluateAll(parts []ast.Expr) ([]symbol, bool) {
	values := make([]symbol, len(parts))
	for i, part := range parts {
		values[i] = e.evaluate(part)
		if values[i].kind == failedValue {
			return nil, false
		}
	}
	return values, true
}

// call evaluates the functions that may do without one of their operands, and leaves the rest to apply.
func (e evaluator) call(part ast.Expr) symbol {
	operands := Parts(part)
	switch part.AsCall().FunctionName() {
	case operators.LogicalAnd:
		return e.connect(false, operands[0], operands[1])
	case operators.LogicalOr:
		return e.connect(true, operands[0], operands[1])
	case operators.Conditional:
		condition := e.condition(operands[0])
		switch {
		case condition.is(true):
			return e.evaluate(operands[1])
		case condition.is(false):
			return e.evaluate(operands[2])
		default:
			return failure
		}
	case "orValue":
		first := e.evaluate(operands[0])
		switch {
		case first.kind == emptyOptional:
			return e.evaluate(operands[1])
		case first.optional || first.kind == failedValue:
			return first.unwrapped()
		default:
			return e.unknownResult(part, e.nameOf(part))
		}
	case "or":
		return e.unknownResult(part, e.nameOf(part))
	}
	values, ok := e.evaluateAll(operands)
	if !ok {
		return failure
	}
	if result, computed := e.apply(part, values); computed {
		return result
	}
	return e.unknownResult(part, callName(part.AsCall().FunctionName(), values...))
}

// connect evaluates && or ||. Either side settles it by giving the decisive value, even if the other fails.
func (e evaluator) connect(decisive bool, leftPart, rightPart ast.Expr) symbol {
	left := e.condition(leftPart)
	if left.is(decisive) {
		return left
	}
	right := e.condition(rightPart)
	if left.kind == failedValue && !right.is(decisive) {
		return failure
	}
	return right
}

// apply computes a function of values, if it is one that the prover knows.
func (e evaluator) apply(part ast.Expr, operands []symbol) (result symbol, computed bool) {
	if len(operands) == 0 {
		return symbol{}, false
	}
	function, first, last := part.AsCall().FunctionName(), operands[0], operands[len(operands)-1]
	isOptional := first.optional || first.kind == emptyOptional
	switch function {
	case operators.OptSelect:
		identifier, _ := last.scalar.(string)
		return e.selectOptional(part, first, identifier), true
	case "hasValue":
		return scalarSymbol(first.optional), isOptional
	case "value":
		if first.kind == emptyOptional {
			return failure, true
		}
		return first.unwrapped(), isOptional
	case operators.Equals, operators.NotEquals:
		equal := e.equal(first, last)
		if function == operators.NotEquals {
			equal = negate(equal)
		}
		return equal, true
	}
	if slices.ContainsFunc(operands, func(v symbol) bool { return v.optional }) {
		return symbol{}, false
	}
	switch function {
	case operators.LogicalNot:
		return negate(e.truthOf(first)), true
	case operators.Index:
		return e.index(first, last)
	case operators.In:
		return e.contains(last, first)
	case operators.Add:
		return add(first, last)
	case "size":
		return e.size(first)
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		order, ordered := e.orderOf(first, last)
		holds, _ := Holds(function, order)
		return scalarSymbol(holds), ordered
	default:
		return e.testText(function, operands)
	}
}

func negate(v symbol) symbol {
	if v.kind == failedValue {
		return failure
	}
	return scalarSymbol(v.is(false))
}
