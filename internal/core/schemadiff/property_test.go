package schemadiff_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

// refusal says why a stored object cannot be written back or created again through a version, or is empty.
// The write pipeline shares nothing with the comparison of schemas.
func refusal(ctx context.Context, v *schema.Version, stored map[string]any) (read map[string]any, why string) {
	server := apiserver.Server{CRD: v.CRD, Unconfirmed: true}
	read, err := server.Read(ctx, stored, v)
	if err != nil {
		return nil, err.Error()
	}
	for _, result := range []apiserver.Result{server.Create(ctx, runtime.DeepCopyJSON(read)), server.Update(ctx, runtime.DeepCopyJSON(read), stored)} {
		for _, violation := range result.Violations {
			return read, violation.Field() + " " + violation.Reason()
		}
	}
	return read, ""
}

// damage says what an update does to an object that was valid in every version, or is empty. A version that
// is new counts if it is the preferred one.
func damage(ctx context.Context, old, next *schema.CRD, stored map[string]any) (what string, wasValid bool) {
	before := map[string]map[string]any{}
	for _, v := range old.Versions {
		read, why := refusal(ctx, v, stored)
		if why != "" {
			return "", false
		}
		before[v.Name] = read
	}
	for _, v := range next.Versions {
		was := before[v.Name]
		if was == nil && v == schemadiff.Preferred(next) {
			was = before[schemadiff.Preferred(old).Name]
		}
		if was == nil {
			continue
		}
		read, why := refusal(ctx, v, stored)
		if why != "" {
			return v.Name + ": " + why, true
		}
		for _, c := range jsonvalue.Changes(was["spec"], read["spec"]) {
			// What etcd does not hold is only a default.
			if _, isStored := c.At.Get(stored["spec"]); c.Removed && isStored {
				return fmt.Sprintf("%s loses %s", v.Name, c.At), true
			}
		}
	}
	return "", true
}

// edits are keywords on which a proof can go wrong, and that the generator sets seldom or never.
var edits = []string{
	"multipleOf: 0.5", "multipleOf: 1.5", "multipleOf: 1", "maximum: 1.5", "maximum: 1", "minimum: -0.5", "exclusiveMaximum: true",
	"exclusiveMinimum: true", "type: number", "format: duration", "format: ''", "nullable: true", "not: {required: [a, b]}",
	"{type: '', x-kubernetes-preserve-unknown-fields: true}", "{type: '', x-kubernetes-int-or-string: true}",
	"{type: '', x-kubernetes-preserve-unknown-fields: true, format: date}", "x-kubernetes-validations: [{rule: self == oldSelf}]",
	"x-kubernetes-validations: [{rule: '!oldSelf.hasValue() || oldSelf.value() == self', optionalOldSelf: true}]",
}

// mutate is Generator.Mutate, or one of the edits, or a default, at the schema or one of its properties.
func mutate(t *testing.T, g *fixture.Generator, spec map[string]any) map[string]any {
	t.Helper()
	if g.IntN(2) == 0 {
		return g.Mutate(spec)
	}
	spec = runtime.DeepCopyJSON(spec)
	target := spec
	for g.IntN(5) > 0 {
		properties, _ := target["properties"].(map[string]any)
		if len(properties) == 0 {
			break
		}
		target = properties[slices.Sorted(maps.Keys(properties))[g.IntN(len(properties))]].(map[string]any)
	}
	if g.IntN(2) == 0 {
		target["default"] = g.Value(target, 0)
	} else {
		maps.Copy(target, fixture.Parse(t, edits[g.IntN(len(edits))]))
	}
	return spec
}

func withSpecs(storage int, specs []map[string]any) map[string]any {
	var entries []any
	for i, spec := range specs {
		entry := fixture.WithSpec(spec)["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)
		entry["name"], entry["storage"] = fmt.Sprint("v", i+1), i == storage
		entries = append(entries, entry)
	}
	return fixture.Manifest(entries...)
}

// randomUpdate returns the schemas of spec in one or two versions, before and after.
func randomUpdate(t *testing.T, g *fixture.Generator) (before, after []map[string]any) {
	t.Helper()
	before = []map[string]any{mutate(t, g, g.Object(2))}
	if g.IntN(3) == 0 {
		before = append(before, mutate(t, g, before[0]))
	}
	after = slices.Clone(before)
	changed := g.IntN(len(after))
	switch next := mutate(t, g, after[changed]); {
	case len(after) == 1 && g.IntN(4) == 0:
		after = append(after, next)
	case len(after) == 2 && g.IntN(4) == 0:
		after[1-changed] = next
	default:
		after[changed] = next
	}
	return before, after
}

func TestAnUpdateWithNoEffectsHarmsNoValidObject(t *testing.T) {
	isAccepted := func(c *schema.CRD) bool { return len(pass.Run(c, validation.Refused)) == 0 }
	proved, harmed := 0, 0
	for seed := range 2000 {
		g := fixture.NewGenerator(seed)
		before, after := randomUpdate(t, g)
		storage := g.IntN(len(before))
		old, next := fixture.Schema(t, withSpecs(storage, before)), fixture.Schema(t, withSpecs(max(storage, g.IntN(len(after))), after))
		if !isAccepted(old) || !isAccepted(next) {
			continue
		}
		changes := schemadiff.Compare(t.Context(), old, next)
		for range 15 {
			through := g.IntN(len(before))
			object := fixture.Widget("w", g.Value(before[through], 0.05))
			object["apiVersion"] = old.Versions[through].APIVersion()
			created := apiserver.Server{CRD: old, Unconfirmed: true}.Create(t.Context(), object)
			if created.Refused() {
				continue
			}
			switch what, wasValid := damage(t.Context(), old, next, created.Stored); {
			case what != "" && isHarmless(changes):
				t.Errorf("seed %d: %s\nbefore %s in %s\nafter  %s in %s\nstored %s\n%s", seed, what, text.ShowWhole(before), old.Storage().Name,
					text.ShowWhole(after), next.Storage().Name, text.ShowWhole(created.Stored["spec"]), summary(changes))
			case what != "":
				harmed++
			case wasValid && len(changes) > 0 && isHarmless(changes):
				proved++
			}
		}
	}
	if proved < 600 || harmed < 400 {
		t.Errorf("only %d objects met a change that is proved harmless, and %d a harmful one", proved, harmed)
	}
}
