package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// vague is a value of which a world knows little. The others are bool, int64, string and *[]any.
type vague int8

const (
	unknown vague = iota
	// failed is an error at run time.
	failed
	// otherString is none of the rules' constants.
	otherString
)

// abstraction evaluates one rule in a world. It may give a result that no real object gives, and never
// leaves out one that some object does.
type abstraction struct {
	*world
	*sample.Planner
	// isClaim is set for the rule that is to be proved.
	isClaim   bool
	variables map[string]binding
}

// binding is a loop variable: a known value, or else the name under which the world knows an element.
type binding struct {
	value any
	name  string
}

func (a abstraction) bind(variable string, b binding) abstraction {
	variables := map[string]binding{}
	maps.Copy(variables, a.variables)
	variables[variable], a.variables = b, variables
	return a
}

// key is equal for parts that have the same value in one world.
func (a abstraction) key(e ast.Expr) string {
	names := map[string]string{}
	for variable, b := range a.variables {
		names[variable] = cmp.Or(b.name, fmt.Sprintf("%#v", b.value))
	}
	return canonical(e, names)
}

func (a abstraction) eval(e ast.Expr) any {
	value := a.derive(e)
	if value == unknown && a.IsBool(e) {
		return a.choose(a.key(e), true, false, failed)
	}
	return value
}

func (a abstraction) derive(e ast.Expr) any {
	switch e.Kind() {
	case ast.LiteralKind:
		switch value := e.AsLiteral().Value().(type) {
		case bool, int64, string:
			return value
		}
		return unknown
	case ast.IdentKind, ast.SelectKind:
		return a.read(e)
	case ast.ListKind:
		if len(e.AsList().OptionalIndices()) > 0 {
			return unknown
		}
		return a.evalAll(e.AsList().Elements())
	case ast.ComprehensionKind:
		return a.loop(e)
	case ast.CallKind:
		return a.call(e.AsCall().FunctionName(), celsyntax.Parts(e))
	default:
		return unknown
	}
}

// reach follows a chain of properties. It gives true if the field is there, failed if not, and otherwise unknown.
func (a abstraction) reach(e ast.Expr) any {
	ref, isRef := a.Ref(e)
	switch {
	case !isRef || ref.Wrapped || ref.IsKey || ref.Node.Nullable:
		return unknown
	case e.Kind() == ast.IdentKind:
		return true
	case e.Kind() != ast.SelectKind || ref.Node.Step != schema.Property:
		return unknown
	}
	if parent := a.reach(e.AsSelect().Operand()); parent != true {
		return parent
	}
	present := a.has(a.key(e.AsSelect().Operand())+"."+ref.Node.Name, ref.Node)
	if !present && !e.AsSelect().IsTestOnly() {
		return failed
	}
	return present
}

func (a abstraction) read(e ast.Expr) any {
	if b, bound := a.variables[e.AsIdent()]; bound && b.name == "" {
		return b.value
	}
	there := a.reach(e)
	if there != true || e.AsSelect().IsTestOnly() {
		return there
	}
	ref, _ := a.Ref(e)
	return a.valueOf(a.key(e), ref.Node)
}

// evalAll gives the values of parts of which none fails and none is unknown.
func (a abstraction) evalAll(parts []ast.Expr) any {
	values := make([]any, len(parts))
	for i, part := range parts {
		if values[i] = a.eval(part); values[i] == failed || values[i] == unknown {
			return values[i]
		}
	}
	return &values
}

func (a abstraction) call(name string, args []ast.Expr) any {
	switch name {
	case operators.LogicalAnd, operators.LogicalOr:
		decisive := name == operators.LogicalOr
		left := a.eval(args[0])
		if left == decisive {
			return decisive
		}
		if right := a.eval(args[1]); right == decisive || left == !decisive {
			return right
		}
		return left
	case operators.Conditional:
		switch condition := a.eval(args[0]); condition {
		case true:
			return a.eval(args[1])
		case false:
			return a.eval(args[2])
		default:
			return condition
		}
	case operators.LogicalNot, operators.Add, operators.In, "size":
	default:
		if _, compares := celsyntax.Holds(name, 0); !compares {
			return unknown
		}
	}
	values := a.evalAll(args)
	if known, ok := values.(*[]any); ok {
		return apply(name, *known)
	}
	if _, compares := celsyntax.Holds(name, 0); compares && values == unknown && a.IsInt(args[0]) && a.IsInt(args[1]) {
		return a.compareWithConstant(name, args)
	}
	return values
}

// compareWithConstant keeps the number to itself: it stands for a range, and would be wrong in arithmetic.
func (a abstraction) compareWithConstant(name string, args []ast.Expr) any {
	values := []any{celsyntax.Constant(args[0]), celsyntax.Constant(args[1])}
	i := slices.Index(values, nil)
	if i < 0 || values[1-i] == nil {
		return unknown
	}
	var before *schema.Node
	ref, _ := a.Ref(args[i])
	isField := a.reach(args[i]) == true
	if isField {
		before = a.schema.Counterpart(ref.Node)
	}
	if values[i] = a.number(a.key(args[i]), before, !isField); values[i] == failed {
		return failed
	}
	return apply(name, values)
}

func apply(name string, values []any) any {
	first, last := values[0], values[len(values)-1]
	list, isList := last.(*[]any)
	x, firstIsInt := first.(int64)
	y, lastIsInt := last.(int64)
	holds, compares := celsyntax.Holds(name, cmp.Compare(x, y))
	_, firstIsList := first.(*[]any)
	switch {
	case name == operators.LogicalNot:
		return first != true
	case name == "size" && isList:
		return int64(len(*list))
	case name == operators.In && isList && !firstIsList && (first != otherString || !slices.Contains(*list, first)):
		return slices.Contains(*list, first)
	case name == operators.Add && firstIsInt && lastIsInt && x >= 0 && y >= 0 && x+y >= 0:
		return x + y
	case compares && firstIsInt && lastIsInt:
		return holds
	case (name == operators.Equals || name == operators.NotEquals) && !isList && (first != otherString || last != otherString):
		return (first == last) == (name == operators.Equals)
	default:
		return unknown
	}
}

func (a abstraction) loop(e ast.Expr) any {
	loop := e.AsComprehension()
	macro, predicate := celsyntax.MacroOf(loop)
	if macro == celsyntax.OtherMacro || loop.HasIterVar2() {
		return unknown
	}
	if settled, found := a.facts[a.key(e)]; found {
		return settled
	}
	over := a.eval(loop.IterRange())
	if items, ok := over.(*[]any); ok {
		return a.loopOverKnown(macro, loop.IterVar(), predicate, *items)
	}
	if over == failed {
		return failed
	}
	if macro == celsyntax.ExistsOne || a.reach(loop.IterRange()) != true {
		return unknown
	}
	result := a.loopOverField(e, macro, predicate)
	if result != unknown {
		a.facts[a.key(e)] = result
	}
	return result
}

func (a abstraction) loopOverKnown(macro celsyntax.Macro, variable string, predicate ast.Expr, items []any) any {
	var passed []any
	for _, item := range items {
		if item == otherString {
			return unknown // Two such need not be the same.
		}
		switch a.bind(variable, binding{value: item}).eval(predicate) {
		case true:
			passed = append(passed, item)
		case false:
		default:
			return unknown
		}
	}
	return map[celsyntax.Macro]any{
		celsyntax.All: len(passed) == len(items), celsyntax.Exists: len(passed) > 0, celsyntax.ExistsOne: len(passed) == 1, celsyntax.Filter: &passed,
	}[macro]
}

// loopOverField follows one element of a list of any length. If a loop of the claim does not end as on an
// empty list, some element is the cause; the world takes that one, and the premises' loops see it too.
func (a abstraction) loopOverField(e ast.Expr, macro celsyntax.Macro, predicate ast.Expr) any {
	loop := e.AsComprehension()
	element := "element of " + a.key(loop.IterRange())
	harmless := macro == celsyntax.All
	var onEmpty any = harmless
	if macro == celsyntax.Filter {
		onEmpty = &[]any{}
	}
	_, followed := a.facts["follows "+element]
	switch {
	case a.isClaim == followed:
		return unknown // Another loop of the claim has the element, or the claim follows none.
	case a.isClaim && a.choose("cause of "+a.key(e), false, true) == false:
		return onEmpty
	}
	a.facts["follows "+element] = true
	switch result := a.bind(loop.IterVar(), binding{name: element}).eval(predicate); {
	case result == harmless && a.isClaim:
		return onEmpty
	case macro != celsyntax.Filter && (result == !harmless || result == failed && a.isClaim):
		return result
	case macro != celsyntax.Filter && result == failed:
		return a.choose("end of "+a.key(e), !harmless, failed)
	default:
		return unknown
	}
}
