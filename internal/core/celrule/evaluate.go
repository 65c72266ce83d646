package celrule

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The errors of a Violation whose rule ran into one of the API server's limits. No further rule runs.
var (
	ErrCallCost    = errors.New("actual cost limit exceeded")
	ErrRequestCost = errors.New("running out of cost budget")
)

// Runner runs rules as the API server does for one write, without its ratcheting.
type Runner struct {
	// Only, if set, chooses the rules to run.
	Only func(*schema.Rule) bool
	// Passed, if set, is told of each run of a rule that gives true.
	Passed func(*schema.Rule)
	// Exact counts the cost of every rule. Otherwise those that are sure to be cheap run faster, uncounted.
	Exact bool
	// Counted grows by the cost that was counted.
	Counted uint64
	// Costliest is the highest cost that was counted for one run of one rule.
	Costliest uint64
}

// Run returns the rules at and below n that a value breaks. old is the value before an update, or nil.
func (runner *Runner) Run(n *schema.Node, value, old any) []schema.Violation {
	return runner.RunContext(context.Background(), n, value, old)
}

// RunContext is Run, and runs no further rule once the context ends. The caller must then discard the result.
// One rule is bounded by CallCostLimit.
func (runner *Runner) RunContext(ctx context.Context, n *schema.Node, value, old any) []schema.Violation {
	if !n.RunsRules() {
		return nil
	}
	e := runner.start(n, value, old)
	e.done = ctx.Done()
	e.visit(n, value, old)
	if e.spent > RequestCostLimit/2 && e.spent != e.counted {
		// The estimates of the uncounted rules come near the limit, so only their real cost can tell.
		e = evaluator{runner: runner, exact: true, done: ctx.Done()}
		e.visit(n, value, old)
	}
	return schema.SortViolations(e.broken)
}

// Evaluate runs one expression of a rule on a value of the rule's node.
func (runner *Runner) Evaluate(r *schema.Rule, expression *Expression, value, old any) (any, error) {
	e := runner.start(r.Node, value, old)
	result, err := e.run(r, expression, &binding{value: value, old: old})
	if err != nil {
		return nil, err
	}
	return result.Value(), nil
}

func (runner *Runner) start(n *schema.Node, values ...any) evaluator {
	e := evaluator{runner: runner, exact: runner.Exact, extent: smallestExtent}
	if runner.Exact {
		return e
	}
	for _, value := range values {
		object, isObject := value.(map[string]any)
		if n.Step != schema.Root || !isObject {
			e.extent.include(value)
			continue
		}
		// Rules see no more of the root's metadata than the name, and the rest can be large.
		for key, element := range object {
			if key == "metadata" {
				element, _ = fieldpath.Pointer{"name"}.Get(element)
			}
			e.extent.include(element)
		}
	}
	return e
}

type evaluator struct {
	fieldpath.Trail
	runner  *Runner
	done    <-chan struct{}
	exact   bool
	extent  extent
	spent   uint64 // counted, plus the estimates of the rules that were not
	counted uint64
	stopped bool
	broken  []schema.Violation
}

func (e *evaluator) visit(n *schema.Node, value, old any) {
	if value == nil || e.stopped {
		return
	}
	// A run that starts at metadata, as on its default, has the declared type.
	var narrow *narrowMetadata
	if len(e.Trail) > 0 {
		narrow = narrowed(n)
	}
	e.runRules(n, narrow, value, old)
	object, _ := value.(map[string]any)
	oldObject, _ := old.(map[string]any)
	for _, below := range n.WithRules {
		if narrow.hides(below) {
			continue
		}
		switch below.Step {
		case schema.Item:
			items, _ := value.([]any)
			e.visitItems(n, items, old)
		case schema.MapValue:
			for _, key := range slices.Sorted(maps.Keys(object)) {
				e.visitKey(below, key, object, oldObject)
			}
		default:
			e.visitKey(below, below.Name, object, oldObject)
		}
	}
}

func (e *evaluator) visitKey(n *schema.Node, key string, container, old map[string]any) {
	e.PushKey(key)
	e.visit(n, container[key], old[key])
	e.Pop()
}

func (e *evaluator) visitItems(list *schema.Node, items []any, old any) {
	oldItems, _ := old.([]any)
	byKey := common.MakeMapList(valueSchema(list), oldItems)
	for i, item := range items {
		e.PushIndex(i)
		e.visit(list.Item, item, byKey.Get(item))
		e.Pop()
	}
}

func (e *evaluator) runRules(n *schema.Node, narrow *narrowMetadata, value, old any) {
	if len(n.Rules) > 1 && e.runner.Only == nil {
		e.helpCompile(n)
	}
	bound := binding{value: value, old: old}
	for _, r := range n.Rules {
		if e.mustStop() {
			return
		}
		if e.runner.Only != nil && !e.runner.Only(r) {
			continue
		}
		if err := narrow.compileError(r); err != nil {
			e.broken = append(e.broken, schema.Violation{Node: n, At: e.Pointer(), Keyword: schema.RuleKeyword, Rule: r, Err: err})
			continue
		}
		if Test(r).UsesOldSelf && old == nil && !r.RunsWithoutOld() {
			continue
		}
		result, err := e.run(r, Test(r), &bound)
		if result != types.True {
			e.broken = append(e.broken, schema.Violation{Node: n, At: e.Pointer(), Keyword: schema.RuleKeyword, Rule: r, Err: err})
		} else if e.runner.Passed != nil {
			e.runner.Passed(r)
		}
	}
}

// helpCompile compiles those of a node's rules that no other goroutine has taken. The first objects of a kind
// would otherwise all wait for the same rule.
func (e *evaluator) helpCompile(n *schema.Node) {
	taken, count := &formsOf(n).rulesTaken, int64(len(n.Rules))
	for taken.Load() < count && !e.mustStop() {
		if next := taken.Add(1) - 1; next < count {
			Test(n.Rules[next])
		}
	}
}

func (e *evaluator) mustStop() bool {
	select {
	case <-e.done:
		e.stopped = true
	default:
	}
	return e.stopped
}

// run evaluates without counting where the estimate keeps the expression well below the limit of one call.
func (e *evaluator) run(r *schema.Rule, expression *Expression, bound *binding) (ref.Val, error) {
	if expression.Err != nil {
		return nil, expression.Err
	}
	plan, worst := expression.programs.metered, uint64(0)
	if !e.exact {
		if cost := expression.costWithin(e.extent); cost <= CallCostLimit/4 {
			plan, worst = expression.programs.unmetered, cost
		}
	}
	program, err := plan()
	if err != nil {
		return nil, err
	}
	result, details, err := program.Eval(bound.variablesFor(r, expression))
	if actual := details.ActualCost(); actual != nil {
		worst = *actual
		e.counted = AddCost(e.counted, worst)
		e.runner.Counted, e.runner.Costliest = AddCost(e.runner.Counted, worst), max(e.runner.Costliest, worst)
	}
	e.spent = AddCost(e.spent, worst)
	if e.spent > RequestCostLimit {
		e.stopped = true
		return nil, ErrRequestCost
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		e.stopped = true
		return nil, ErrCallCost
	}
	return result, err
}
