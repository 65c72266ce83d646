package celrule

import (
	"fmt"
	"slices"

	servercel "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// When it validates an object, the API server gives a resource's metadata a CEL type with only name and generateName,
// unless the schema declares those, apiVersion and kind. It accepts a CRD by the declared type, though. So a rule below
// metadata may never run, and one on metadata may never compile.

// narrowMetadata is a resource's metadata of which rules see only the names.
type narrowMetadata struct {
	// compileErrors has the rules on metadata that need more.
	compileErrors map[*schema.Rule]error
}

// narrowed returns nil unless the node is such metadata.
func narrowed(n *schema.Node) *narrowMetadata {
	if !n.IsObjectMeta() {
		return nil
	}
	forms := formsOf(n)
	forms.narrowOnce.Do(func() {
		if resource := &n.Parent.Structural; model.WithTypeAndObjectMeta(resource) != resource {
			forms.narrow = &narrowMetadata{compileErrors: compileAsNarrowed(n)}
		}
	})
	return forms.narrow
}

func compileAsNarrowed(n *schema.Node) map[*schema.Rule]error {
	if len(n.Rules) == 0 {
		return nil
	}
	narrowType := partOf(n, model.SchemaDeclType(&n.Parent.Structural, true))
	envs := environment.MustBaseEnvSet(schema.NewestRelease.Compatibility())
	// This fails only for a node with no type, whose rules never run.
	results, _ := servercel.Compile(&n.Structural, narrowType, CallCostLimit, envs, servercel.StoredExpressionsEnvLoader())
	compileErrors := map[*schema.Rule]error{}
	for i, result := range results {
		if result.Error != nil {
			compileErrors[n.Rules[i]] = fmt.Errorf("rule compile error: %w", result.Error)
		}
	}
	return compileErrors
}

// hides reports whether no rule at or below a field of the metadata runs.
func (m *narrowMetadata) hides(field *schema.Node) bool {
	return m != nil && !field.IsObjectName()
}

func (m *narrowMetadata) compileError(r *schema.Rule) error {
	if m == nil {
		return nil
	}
	return m.compileErrors[r]
}

// RunsAny reports whether the API server has any rule to run at or below a node of an object.
func RunsAny(n *schema.Node) bool {
	narrow := narrowed(n)
	return len(n.Rules) > 0 || slices.ContainsFunc(n.WithRules, func(below *schema.Node) bool { return !narrow.hides(below) && RunsAny(below) })
}
