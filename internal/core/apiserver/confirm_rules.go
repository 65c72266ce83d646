package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

const (
	// mostConfirmedRules bounds memory. The API server's validator takes some 200 KiB for each rule that it compiles.
	mostConfirmedRules = 64
	// mostConfirmedRuns does too, since that validator cannot be told to stop after a few errors.
	mostConfirmedRuns = 10_000
	// mostConfirmationWork bounds time. That validator's grows with the cost of all runs times that of the costliest.
	mostConfirmationWork = 2e9
)

// ruleErrors returns the API server's errors for broken rules. Where its validator cannot be asked, the verdict is
// that of the same CEL interpreter in package celrule.
func (v *validation) ruleErrors(ctx context.Context, broken []schema.Violation) field.ErrorList {
	rules := rulesOf(broken)
	var errs field.ErrorList
	if v.canConfirm(ctx, broken, rules) {
		validator := ruleValidator(v.version.Tree(), rules)
		errs, _ = validator.Validate(ctx, nil, nil, v.object, v.oldSelf(), celrule.RequestCostLimit, cel.WithRatcheting(v.ratchet.correlation))
	} else {
		broken = v.toConfirm(broken)
		for i := 0; i < len(broken) && ctx.Err() == nil; i++ {
			errs = append(errs, v.ruleError(&broken[i]))
		}
	}
	if !v.server.CRD.Release.Has(schema.RuleShowsValue) {
		showTypes(errs, broken)
	}
	return errs
}

func rulesOf(broken []schema.Violation) map[*schema.Rule]bool {
	rules := map[*schema.Rule]bool{}
	for _, each := range broken {
		rules[each.Rule] = true
	}
	return rules
}

// canConfirm reports whether the linked validator, given only these rules, treats them as the release's does with
// all rules, and in bounded time and memory.
func (v *validation) canConfirm(ctx context.Context, broken []schema.Violation, rules map[*schema.Rule]bool) bool {
	differs := func(each schema.Violation) bool {
		return celrule.FailsOnlyInRelease(each.Err) || errors.Is(each.Err, celrule.ErrRequestCost)
	}
	if len(rules) > mostConfirmedRules || len(broken) > mostConfirmedRuns || slices.ContainsFunc(broken, differs) {
		return false
	}
	meter := celrule.Runner{Exact: true, Only: func(r *schema.Rule) bool { return rules[r] }}
	meter.RunContext(ctx, v.version.Root(), v.object, v.oldSelf())
	return celrule.MultiplyCost(meter.Counted, meter.Costliest) <= mostConfirmationWork
}

// ruleError words a broken rule as the API server does.
func (v *validation) ruleError(broken *schema.Violation) *field.Error {
	r, path := broken.Rule, ruleErrorPath(broken)
	name := strings.TrimSpace(cmp.Or(r.Message, r.Rule))
	switch {
	case errors.Is(broken.Err, celrule.ErrRequestCost):
		return field.Invalid(path, r.Node.Type, "validation failed due to running out of cost budget, no further validation rules will be run")
	case errors.Is(broken.Err, celrule.ErrCallCost):
		return field.Invalid(path, r.Node.Type,
			"'operation cancelled: actual cost limit exceeded': no further validation rules will be run due to call cost exceeds limit for rule: "+name)
	case broken.Err != nil:
		return field.Invalid(path, r.Node.Type, fmt.Sprintf("%v evaluating rule: %s", broken.Err, name))
	}

	value, _ := broken.At.Get(v.object)
	detail := cmp.Or(evaluateMessage(r, value), strings.TrimSpace(r.Message), "failed rule: "+name)
	if r.Node.Type == "object" || r.Node.Type == "array" {
		value = field.OmitValueType{}
	}
	switch *cmp.Or(r.Reason, new(apiextensionsv1.FieldValueInvalid)) {
	case apiextensionsv1.FieldValueForbidden:
		return field.Forbidden(path, detail)
	case apiextensionsv1.FieldValueRequired:
		return field.Required(path, detail)
	case apiextensionsv1.FieldValueDuplicate:
		return field.Duplicate(path, value)
	default:
		return field.Invalid(path, value, detail)
	}
}

// evaluateMessage returns what a rule's messageExpression gives without an old value, or "".
func evaluateMessage(r *schema.Rule, value any) string {
	if celrule.Message(r) == nil {
		return ""
	}
	result, _ := new(celrule.Runner).Evaluate(r, celrule.Message(r), value, nil)
	message, _ := result.(string)
	return strings.TrimSpace(message)
}

// ruleErrorPath returns the path that the API server gives for a broken rule.
func ruleErrorPath(broken *schema.Violation) *field.Path {
	var path *field.Path
	for i, step := range broken.Node.Path() {
		switch step.Step {
		case schema.Item:
			index, _ := strconv.Atoi(broken.At[i])
			path = path.Index(index)
		case schema.MapValue:
			path = path.Key(broken.At[i])
		default:
			path = path.Child(broken.At[i])
		}
	}
	if broken.Err == nil && broken.Rule.FieldPath != "" {
		if below, _, err := cel.ValidFieldPath(broken.Rule.FieldPath, &broken.Node.Structural); err == nil {
			path = path.Child(below.String())
		}
	}
	return path
}

// showTypes gives each error the type of its rule's field for a value. Errors at one path are in the order of their rules.
func showTypes(errs field.ErrorList, broken []schema.Violation) {
	types := map[string][]string{}
	for i := range broken {
		path := ruleErrorPath(&broken[i]).String()
		types[path] = append(types[path], broken[i].Node.Type)
	}
	for _, err := range errs {
		if waiting := types[err.Field]; len(waiting) > 0 {
			err.BadValue, types[err.Field] = waiting[0], waiting[1:]
		}
	}
}

// ruleValidator returns the API server's validator with only some rules, since compiling all of a large schema's
// takes a hundred times as long.
func ruleValidator(t *schema.Tree, rules map[*schema.Rule]bool) *cel.Validator {
	var chosen []*schema.Rule
	var positions []int
	for i, r := range t.Rules() {
		if rules[r] {
			chosen, positions = append(chosen, r), append(positions, i)
		}
	}
	key, v := fmt.Sprint(positions), validatorsOf(t)
	v.mutex.Lock()
	build := v.byRules[key]
	if build == nil {
		build = sync.OnceValue(func() *cel.Validator {
			return cel.NewValidator(withRules(t.Root(), chosen), true, celrule.CallCostLimit)
		})
		if v.rulesHeld+len(chosen) > mostConfirmedRules {
			clear(v.byRules)
			v.rulesHeld = 0
		}
		v.byRules[key] = build
		v.rulesHeld += len(chosen)
	}
	v.mutex.Unlock()
	return build()
}

// withRules returns the node's schema with no rules but the chosen, and without the fields that they cannot read.
func withRules(n *schema.Node, chosen []*schema.Rule) *structuralschema.Structural {
	s := n.Structural
	s.XValidations = nil
	for _, r := range n.Rules {
		if slices.Contains(chosen, r) {
			s.XValidations = append(s.XValidations, r.ValidationRule)
		}
	}
	if s.Properties != nil {
		s.Properties = make(map[string]structuralschema.Structural, len(n.Children))
	}
	for _, child := range n.Children {
		matters := func(r *schema.Rule) bool { return r.Node.Within(child) || n.Within(r.Node) }
		if identifiesParent(child) || slices.ContainsFunc(chosen, matters) {
			s.Properties[child.Name] = *withRules(child, chosen)
		}
	}
	if n.Item != nil {
		s.Items = withRules(n.Item, chosen)
	}
	if n.MapValue != nil {
		s.AdditionalProperties = &structuralschema.StructuralOrBool{Structural: withRules(n.MapValue, chosen), Bool: true}
	}
	return &s
}

// identifiesParent reports whether a field is a key of a list's item or a part of a resource's identity. The former pairs
// items with old ones, and the latter decides what rules see of metadata.
func identifiesParent(n *schema.Node) bool {
	parent := n.Parent
	isListKey := parent.Step == schema.Item && slices.Contains(parent.Parent.XListMapKeys, n.Name)
	isTypeMeta := parent.IsResource() && (n.Name == "apiVersion" || n.Name == "kind")
	return isListKey || isTypeMeta || n.IsObjectMeta() || n.IsObjectName()
}
