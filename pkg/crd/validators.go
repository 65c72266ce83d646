package crd

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
)

// validators holds the API server's own validators for a schema. They are slow to build, and built only
// once an object looks invalid.
type validators struct {
	buildSchema sync.Once
	schema      validation.SchemaValidator

	mutex sync.Mutex
	rules map[string]func() *cel.Validator
}

// mostRuleValidators bounds memory where many objects trip different sets of rules.
const mostRuleValidators = 32

func (t *tree) schemaValidator() validation.SchemaValidator {
	v := &t.validators
	v.buildSchema.Do(func() {
		// This fails only for $ref, which a schema that became a tree does not have.
		v.schema, _, _ = validation.NewSchemaValidatorForVersion(t.internal(), t.release.compatibility())
	})
	return v.schema
}

// ruleValidator returns a validator with only the rules that were tripped, since compiling all of a large
// schema's takes a hundred times as long. The budget of a request depends on every rule.
func (t *tree) ruleValidator(tripped []Violation) *cel.Validator {
	var chosen []*Rule
	var key []int
	for i, r := range t.rules {
		if slices.ContainsFunc(tripped, func(v Violation) bool { return v.Rule == r }) {
			chosen, key = append(chosen, r), append(key, i)
		}
	}
	v := &t.validators
	v.mutex.Lock()
	name := fmt.Sprint(key)
	if slices.ContainsFunc(tripped, func(v Violation) bool { return errors.Is(v.Err, ErrRequestCost) }) ||
		v.rules[name] == nil && len(v.rules) >= mostRuleValidators {
		chosen, name = t.rules, "all"
	}
	if v.rules == nil {
		v.rules = map[string]func() *cel.Validator{}
	}
	if v.rules[name] == nil {
		v.rules[name] = sync.OnceValue(func() *cel.Validator {
			return cel.NewValidator(t.root.withRules(chosen), true, CallCostLimit)
		})
	}
	build := v.rules[name]
	v.mutex.Unlock()
	return build()
}

// withRules returns the node's schema with no rules but the chosen, and without the fields that they cannot read.
func (n *Node) withRules(chosen []*Rule) *schema.Structural {
	s := n.Structural
	s.XValidations = nil
	for _, r := range n.Rules {
		if slices.Contains(chosen, r) {
			s.XValidations = append(s.XValidations, r.ValidationRule)
		}
	}
	if s.Properties != nil {
		s.Properties = make(map[string]schema.Structural, len(n.Children))
	}
	for _, child := range n.Children {
		matters := func(r *Rule) bool { return r.Node.Within(child) || n.Within(r.Node) }
		if n.Step == Item && slices.Contains(n.Parent.XListMapKeys, child.Name) || slices.ContainsFunc(chosen, matters) {
			s.Properties[child.Name] = *child.withRules(chosen)
		}
	}
	if n.Item != nil {
		s.Items = n.Item.withRules(chosen)
	}
	if n.MapValue != nil {
		s.AdditionalProperties = &schema.StructuralOrBool{Structural: n.MapValue.withRules(chosen), Bool: true}
	}
	return &s
}
