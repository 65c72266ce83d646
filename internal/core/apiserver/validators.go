package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// validators holds the API server's own validators for a schema. They are slow to build, and built only
// once an object looks invalid.
type validators struct {
	buildSchema sync.Once
	schema      *spec.Schema

	mutex sync.Mutex
	rules map[string]func() *cel.Validator
}

func validatorsOf(t *schema.Tree) *validators {
	return schema.Cached(&t.Validators, func() *validators { return &validators{} })
}

// mostRuleValidators bounds memory where many objects trip different sets of rules.
const mostRuleValidators = 32

func openAPISchema(t *schema.Tree) *spec.Schema {
	v := validatorsOf(t)
	v.buildSchema.Do(func() {
		internal := t.Internal()
		pattern.BeforeUpstream(internal)
		// This fails only for $ref, which a schema that became a tree does not have.
		_, v.schema, _ = servervalidation.NewSchemaValidatorForVersion(internal, t.Root().Release().Compatibility())
	})
	return v.schema
}

// ruleValidator returns a validator with only the rules that were tripped, since compiling all of a large
// schema's takes a hundred times as long. The budget of a request depends on every rule.
func ruleValidator(t *schema.Tree, tripped []schema.Violation) *cel.Validator {
	var chosen []*schema.Rule
	var key []int
	for i, r := range t.Rules() {
		if slices.ContainsFunc(tripped, func(v schema.Violation) bool { return v.Rule == r }) {
			chosen, key = append(chosen, r), append(key, i)
		}
	}
	v := validatorsOf(t)
	v.mutex.Lock()
	name := fmt.Sprint(key)
	if slices.ContainsFunc(tripped, func(v schema.Violation) bool { return errors.Is(v.Err, celrule.ErrRequestCost) }) ||
		v.rules[name] == nil && len(v.rules) >= mostRuleValidators {
		chosen, name = t.Rules(), "all"
	}
	if v.rules == nil {
		v.rules = map[string]func() *cel.Validator{}
	}
	if v.rules[name] == nil {
		v.rules[name] = sync.OnceValue(func() *cel.Validator {
			return cel.NewValidator(withRules(t.Root(), chosen), true, celrule.CallCostLimit)
		})
	}
	build := v.rules[name]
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
		if n.Step == schema.Item && slices.Contains(n.Parent.XListMapKeys, child.Name) || slices.ContainsFunc(chosen, matters) {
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
