package engine_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// burial moves all of a case's spec somewhere harder to reach.
type burial struct {
	name string
	// schema is the new spec, in which "SPEC" stands for the old one, and value the same for an object.
	schema, value string
	path          string
}

var burials = []burial{
	{
		"in a keyed list",
		`{type: object, properties: {outer: {type: array, maxItems: 1, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
		  items: {type: object, required: [id, inner], properties: {id: {type: string, pattern: '^k-[0-9]{3}$'}, inner: SPEC}}}}}`,
		`{outer: [{id: k-001, inner: SPEC}]}`, "outer.*.inner",
	},
	{"under a map", `{type: object, maxProperties: 1, additionalProperties: SPEC}`, `{key: SPEC}`, "*"},
	{
		"behind rules and an escaped name",
		`{type: object, required: [mode], oneOf: [{required: [x-y.z]}, {required: [other]}],
		  properties: {mode: {type: string, enum: [Plain, Deep]}, other: {type: string}, token: {type: string, minLength: 9, maxLength: 9}, x-y.z: SPEC},
		  x-kubernetes-validations: [{rule: "has(self.x__dash__y__dot__z) == (self.mode == 'Deep')"}, {rule: "self.mode != 'Deep' || has(self.token) && self.token.size() > 3"}]}`,
		`{mode: Deep, token: abcdefghi, x-y.z: SPEC}`, "x-y.z",
	},
}

func bury(t *testing.T, holder any, wrapper string) {
	t.Helper()
	parent, _ := holder.(map[string]any)
	inner, err := json.Marshal(parent["spec"])
	if err != nil {
		t.Fatal(err)
	}
	parent["spec"] = fixture.Parse(t, strings.ReplaceAll(strings.ReplaceAll(wrapper, "\t", ""), "SPEC", string(inner)))
}

func (b burial) crd(t *testing.T, c fixture.Case, name string) *crd.CRD {
	t.Helper()
	manifest := c.Manifest(t, name)
	if manifest == nil {
		return nil
	}
	for _, v := range fixture.Schema(t, manifest).Versions {
		properties, _ := v.At().Key("schema", "openAPIV3Schema", "properties").Get(manifest)
		bury(t, properties, b.schema)
	}
	return fixture.DecodeFor(t, manifest, c.Release)
}

func TestFaultsAreFoundWhereverTheyAreBuried(t *testing.T) {
	for _, c := range fixture.Cases(t) {
		rest, inSpec := strings.CutPrefix(c.Field, "spec")
		// Columns, subresources and rules at the root have paths, which would have to move too.
		hasRootRules := len(fixture.Schema(t, c.Manifest(t, "crd")).Versions[0].Root().Rules) > 0
		if !inSpec || c.NeedsCluster || hasRootRules || strings.Contains(c.Name, "column") || strings.Contains(c.Name, "scale") {
			continue
		}
		for _, b := range burials {
			t.Run(c.Name+"/"+b.name, func(t *testing.T) {
				e := engine.New(engine.Options{Release: c.Release})
				review := func(name string) []check.Finding {
					old := b.crd(t, c, "old")
					if old == nil {
						return e.Check(b.crd(t, c, name))
					}
					object := c.Manifest(t, "object")
					bury(t, object, b.value)
					return e.Diff(t.Context(), b.crd(t, c, name), old, upgrade.Cluster{Objects: upgrade.Supplied([]map[string]any{object})})
				}
				for _, f := range review("fixed") {
					isHarmlessChange := f.Severity == check.Warning && strings.HasPrefix(f.Check, "upgrade-")
					if f.Severity > check.Note && f.Field != "" && !isHarmlessChange {
						t.Errorf("fixed.yaml gets %s[%s]: %s", f.Severity, f.Check, f.Message)
					}
				}
				findings, want := review("crd"), "spec."+b.path+rest
				// Under a map the API server does not refuse this default, and it works.
				works := c.Name == "default-empty-object-required-child" && b.path == "*"
				if slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Severity.String() == c.Severity && fixture.Near(f.Field, want) }) == works {
					t.Errorf("want %s at %s, got %+v", c.Severity, want, findings)
				}
			})
		}
	}
}

// inSecondVersion makes a CRD's only version one that is served beside a storage version which keeps everything.
func inSecondVersion(t *testing.T, manifest map[string]any) bool {
	t.Helper()
	spec, _ := manifest["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	only, _ := versions[0].(map[string]any)
	only["storage"] = false
	storage := "{name: v9, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
	spec["versions"] = []any{fixture.Parse(t, storage), only}
	return len(versions) == 1
}

func TestFaultsAreFoundInASecondVersion(t *testing.T) {
	for _, c := range fixture.Cases(t) {
		second := c.Manifest(t, "crd")
		hadOneVersion := inSecondVersion(t, second)
		if !hadOneVersion || c.Manifest(t, "old") != nil || !strings.HasPrefix(c.Field, "spec") {
			continue
		}
		e := engine.New(engine.Options{Release: c.Release})
		findings := e.Check(fixture.DecodeFor(t, second, c.Release))
		for _, want := range e.Check(fixture.DecodeFor(t, c.Manifest(t, "crd"), c.Release)) {
			i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Identity() == want.Identity() && f.Severity == want.Severity })
			if i < 0 {
				t.Errorf("%s: want %s[%s], got %s", c.Name, want.Severity, want.Check, checksOf(findings))
				continue
			}
			neverConfined := strings.HasPrefix(want.Check, "default-") || strings.HasPrefix(want.Check, "metadata-") || want.Check == "cel-over-budget"
			if neverConfined && findings[i].Confined {
				t.Errorf("%s: %s is confined", c.Name, want.Check)
			}
		}
	}
}
