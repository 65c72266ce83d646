// Package example builds valid objects for people to read: with the schema's own examples and defaults, and
// else with values that suit the name of each field. The result is the same on every run.
package example

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// ObstacleError names the constraint for which no valid value was found.
type ObstacleError struct{ schema.Violation }

func (e *ObstacleError) Error() string {
	return fmt.Sprintf("no valid object was found: in the nearest, %s %s", e.Node.Label(), e.Reason())
}

// maker builds the objects of one version. Its values share their parts.
type maker struct {
	*sample.Builder
	work     *sample.Work
	examples map[*schema.Node]any
	fullest  map[*schema.Node]any
}

func newMaker(ctx context.Context, v *schema.Version) *maker {
	work := &sample.Work{Context: ctx}
	return &maker{Builder: sample.NewSharing(v, work), work: work, examples: examplesOf(v), fullest: map[*schema.Node]any{}}
}

// Smallest returns an object with only the fields that it must have.
// If there is none, the error is an *ObstacleError.
func Smallest(ctx context.Context, v *schema.Version) (map[string]any, error) {
	m := newMaker(ctx, v)
	object, err := m.smallest()
	if err != nil {
		return nil, err
	}
	return m.confirmed(ctx, object)
}

// Full returns an object with as many fields outside status as can stand together. It fails only if Smallest does.
func Full(ctx context.Context, v *schema.Version) (map[string]any, error) {
	m := newMaker(ctx, v)
	smallest, err := m.smallest()
	if err != nil {
		return nil, err
	}
	full, _ := m.filled(v.Root(), smallest).(map[string]any)
	if object, err := m.confirmed(ctx, full); err == nil {
		return object, nil
	}
	return m.confirmed(ctx, smallest)
}

func (m *maker) smallest() (map[string]any, error) {
	object, _, found := m.Find(nil, nil)
	if !found {
		m.work.Renew()
		return nil, m.obstacle(m.nearest())
	}
	name := m.Version().Root().Property("metadata").Property("name")
	exampleName, _ := m.examples[name].(string)
	kind := strings.ToLower(m.Version().CRD.Definition.Spec.Names.Kind)
	object = maps.Clone(m.readable(object))
	if named, valid := m.with(object, name, cmp.Or(exampleName, kind+"-sample")); valid {
		object = named
	}
	// Whoever applies the object chooses its namespace.
	metadata, _ := object["metadata"].(map[string]any)
	object["metadata"] = map[string]any{"name": metadata["name"]}
	return object, nil
}

func (m *maker) nearest() map[string]any {
	object, _ := m.Minimal(m.Version().Root()).(map[string]any)
	return object
}

func (m *maker) obstacle(object map[string]any) error {
	violations := m.ValidateWrite(object, nil)
	if len(violations) == 0 {
		return fmt.Errorf("no valid object of %s was found within the limit of work", m.Version().Name)
	}
	return &ObstacleError{violations[0]}
}

// with returns a copy of an object with a field set to a value, and whether that is valid.
func (m *maker) with(object map[string]any, n *schema.Node, value any) (changed map[string]any, valid bool) {
	changed = m.Edit(object, sample.Plan{{Node: n, Op: sample.Set, Value: value}})
	return changed, len(m.ValidateWrite(changed, nil)) == 0 && !m.Exhausted()
}

// confirmed returns a copy of an object if a create takes it under strict validation.
func (m *maker) confirmed(ctx context.Context, object map[string]any) (map[string]any, error) {
	result := apiserver.Server{CRD: m.Version().CRD}.Create(ctx, runtime.DeepCopyJSON(object))
	switch {
	case result.Err != nil:
		return nil, result.Err
	case len(result.Violations) > 0:
		return nil, &ObstacleError{result.Violations[0]}
	case len(result.Pruned) > 0:
		return nil, fmt.Errorf("no valid object was found: the nearest has the unknown field %s", result.Pruned[0])
	default:
		return runtime.DeepCopyJSON(object), nil
	}
}
