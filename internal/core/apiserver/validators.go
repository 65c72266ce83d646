package apiserver

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// validators holds what the API server's own validators need of a schema. It is slow to build, and built only once
// an object looks invalid.
type validators struct {
	openAPISchema func() *spec.Schema

	mutex sync.Mutex
	// byRules has a validator for each set of broken rules, and rulesHeld counts the rules in all of them.
	byRules   map[string]func() *cel.Validator
	rulesHeld int
}

func validatorsOf(t *schema.Tree) *validators {
	return schema.Cached(&t.Validators, func() *validators {
		return &validators{
			openAPISchema: sync.OnceValue(func() *spec.Schema { return toOpenAPI(t) }),
			byRules:       map[string]func() *cel.Validator{},
		}
	})
}

func toOpenAPI(t *schema.Tree) *spec.Schema {
	internal, release := t.Internal(), t.Root().Release()
	release.ForUpstream(internal)
	// This fails only for $ref, which a schema that became a tree does not have.
	_, converted, _ := servervalidation.NewSchemaValidatorForVersion(internal, release.Compatibility())
	return converted
}
