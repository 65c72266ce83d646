package histories

import (
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	kubeversion "k8s.io/apimachinery/pkg/version"
)

type object = map[string]any

// version is one entry of a CRD's spec.versions.
type version struct {
	name            string
	served, storage bool
	hasStatus       bool
	// scale is nil for a version without that subresource.
	scale  object
	schema object
}

// definition is the part of a CRD that a history changes.
type definition []*version

func (v *version) clone() *version {
	copied := *v
	copied.schema, copied.scale = runtime.DeepCopyJSON(v.schema), maps.Clone(v.scale)
	return &copied
}

func (d definition) clone() definition {
	var copied definition
	for _, v := range d {
		copied = append(copied, v.clone())
	}
	return copied
}

func (d definition) find(name string) *version {
	i := slices.IndexFunc(d, func(v *version) bool { return v.name == name })
	if i < 0 {
		return nil
	}
	return d[i]
}

func (d definition) storage() *version {
	return d[slices.IndexFunc(d, func(v *version) bool { return v.storage })]
}

// served returns the served versions, the preferred one first.
func (d definition) served() []*version {
	served := slices.DeleteFunc(slices.Clone(d), func(v *version) bool { return !v.served })
	slices.SortFunc(served, func(a, b *version) int { return kubeversion.CompareKubeAwareVersionStrings(b.name, a.name) })
	return served
}

// entries returns spec.versions. The printer column shows when the API server has switched to this revision.
func (d definition) entries(revision string) []any {
	var entries []any
	for _, v := range d {
		subresources := object{}
		if v.hasStatus {
			subresources["status"] = object{}
		}
		if v.scale != nil {
			subresources["scale"] = v.scale
		}
		entries = append(entries, object{
			"name": v.name, "served": v.served, "storage": v.storage, "subresources": subresources,
			"schema":                   object{"openAPIV3Schema": v.schema},
			"additionalPrinterColumns": []any{object{"name": revision, "type": "string", "jsonPath": ".metadata.name"}},
		})
	}
	return entries
}

// field returns the schema at a path of property names, in which "*" or an index stands for an item. It is nil if there is none.
func field(schema object, path ...string) object {
	for _, step := range path {
		switch {
		case schema["items"] != nil:
			schema = asObject(schema["items"])
		case schema["additionalProperties"] != nil:
			schema = asObject(schema["additionalProperties"])
		default:
			schema = asObject(asObject(schema["properties"])[step])
		}
	}
	return schema
}

func asObject(value any) object {
	o, _ := value.(object)
	return o
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func sortedKeys(o object) []string { return slices.Sorted(maps.Keys(o)) }

// dice makes every random choice of a history.
type dice struct {
	*rand.Rand
	// dwellsOnDefaults makes a history of few fields, whose defaults, rules and versions keep meeting.
	dwellsOnDefaults bool
}

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1)), seed%2 == 1} }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
