package celsyntax

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// A list in an object can have any length, so a scenario cannot hold all its items. It need not. A loop
// either ends as it would on an empty list, or there is an item that makes it end otherwise. The scenario
// decides which. In the first case it notes a demand that every item must meet, and in the second it gains
// that one item. An item that does not meet a demand makes the scenario contradictory.

// mostItems bounds the items that a scenario has of one list, since nested loops could add them without end.
const mostItems = 3

// listFacts is what a scenario knows of a list or map.
type listFacts struct {
	// items has the paths of the items that are known to exist.
	items []string
	// demands say of an item whether it agrees with how a loop ended.
	demands []func(item string) bool
}

func (s *scenario) listFacts(name string) *listFacts {
	if s.lists[name] == nil {
		s.lists[name] = &listFacts{}
	}
	return s.lists[name]
}

func (s *scenario) addItem(list *listFacts, item string) {
	list.items = append(list.items, item)
	for _, meets := range list.demands {
		s.require(meets(item))
	}
}

func (s *scenario) addDemand(list *listFacts, meets func(item string) bool) {
	list.demands = append(list.demands, meets)
	for _, item := range list.items {
		s.require(meets(item))
	}
}

func (s *scenario) require(condition bool) { s.contradictory = s.contradictory || !condition }

// itemUnderRule returns the item of a list, or the value of a map, in which the rule to be proved runs.
func (e evaluator) itemUnderRule(holder *objectField, suppose bool) (symbol, bool) {
	list, path := e.listFacts(e.id(holder)), holder.path+"[under the rule]"
	if !slices.Contains(list.items, path) {
		if !suppose {
			return symbol{}, false
		}
		e.addItem(list, path)
	}
	return e.valueOf(e.itemField(holder, path)), true
}

func (e evaluator) itemField(holder *objectField, path string) *objectField {
	f := &objectField{path: path, stored: elementOf(holder.stored), next: elementOf(holder.next), inOldSelf: holder.inOldSelf}
	if e.upgraded && e.upgrade.alterations[f.next].Kind == Unpredictable {
		f.path, f.stored = path+" after the upgrade", nil
	}
	return f
}

func elementOf(n *schema.Node) *schema.Node {
	if n == nil {
		return nil
	}
	return n.Element()
}

// loopVariable returns what a loop sees of one item: a list's item, or a map's key.
func (e evaluator) loopVariable(holder *objectField, path string) symbol {
	n := e.node(holder)
	switch {
	case n.Item == nil:
		return symbol{name: "key of " + path, isString: true}
	case n.Item.Nullable:
		return e.valueOrNull(e.itemField(holder, path))
	default:
		return e.valueOf(e.itemField(holder, path))
	}
}

func (e evaluator) loop(part ast.Expr) symbol {
	loop := part.AsComprehension()
	macro, predicate := MacroOf(loop)
	if macro == OtherMacro || loop.HasIterVar2() {
		return e.unknownResult(part, e.nameOf(part))
	}
	test := func(item symbol) symbol { return e.with(loop.IterVar(), item).condition(predicate) }
	over := e.evaluate(loop.IterRange())
	switch {
	case over.kind == failedValue:
		return failure
	case over.kind == listValue:
		return loopOverItems(macro, over.items, test)
	case e.isCollection(over):
		return e.loopOverField(part, over.field, test)
	default:
		return e.unknownResult(part, e.nameOf(part))
	}
}

// loopOverItems evaluates a loop over a list whose items are all known.
func loopOverItems(macro Macro, items []symbol, test func(symbol) symbol) symbol {
	var passed []symbol
	failed := false
	for _, item := range items {
		result := test(item)
		switch {
		case macro == All && result.is(false), macro == Exists && result.is(true):
			return result
		case result.is(true):
			passed = append(passed, item)
		case result.kind == failedValue:
			failed = true
		}
	}
	switch {
	case failed:
		return failure
	case macro == Filter:
		return listSymbol(passed)
	case macro == ExistsOne:
		return scalarSymbol(len(passed) == 1)
	default:
		return scalarSymbol(macro == All)
	}
}

// loopEnding is how a loop over a list of any length ends.
type loopEnding int

const (
	// asIfEmpty means that every item passes all(), or that none passes one of the other macros.
	asIfEmpty loopEnding = iota
	// itemStandsOut means that some item does the opposite.
	itemStandsOut
	// itemFails means that the predicate fails on some item, and with it the loop.
	itemFails
	loopEndings
)

// loopOverField evaluates a loop over a list or map of the object.
func (e evaluator) loopOverField(part ast.Expr, holder *objectField, test func(symbol) symbol) symbol {
	macro, _ := MacroOf(part.AsComprehension())
	ordinary := macro == All // what the predicate gives for an item that makes no difference
	testItem := func(path string) symbol { return test(e.loopVariable(holder, path)) }

	name := e.nameOf(part)
	_, seenBefore := e.answers["ending of "+name]
	ending := loopEnding(e.answer("ending of "+name, int(loopEndings)))
	list := e.listFacts(e.id(holder))
	switch {
	case seenBefore:
	case ending == asIfEmpty:
		e.addDemand(list, func(path string) bool { return testItem(path).is(ordinary) })
	case len(list.items) < mostItems:
		path := fmt.Sprintf("%s[%d]", e.id(holder), len(list.items))
		e.addItem(list, path)
		if ending == itemStandsOut {
			e.require(testItem(path).is(!ordinary))
		} else {
			e.require(testItem(path).kind == failedValue)
		}
	}

	switch {
	case ending == asIfEmpty:
		return loopOverItems(macro, nil, test)
	case ending == itemFails:
		return failure
	case macro == All, macro == Exists:
		return scalarSymbol(!ordinary)
	default:
		// One item does not tell how many others pass.
		return symbol{name: name, isBool: macro == ExistsOne}
	}
}
