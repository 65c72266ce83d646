package apiserver_test

import (
	"maps"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// rootKeywords tie the spec and the status together.
var rootKeywords = []string{
	"{}", "{}", "{}", "required: [status]", "not: {required: [spec, status]}", "x-kubernetes-validations: [{rule: has(self.status)}]",
	"x-kubernetes-validations: [{rule: has(self.status) == has(oldSelf.status)}]", "x-kubernetes-validations: [{rule: self == oldSelf}]",
}

func TestShortcutsAgreeWithTheWholeWay(t *testing.T) {
	accepted := 0
	for seed := range 1500 {
		g := fixture.NewGenerator(seed)
		spec, status := g.Object(2), g.Object(1)
		version := func(name string, spec, status map[string]any) any {
			root := fixture.Parse(t, rootKeywords[g.IntN(len(rootKeywords))])
			root["type"], root["properties"] = "object", map[string]any{"spec": spec, "status": status}
			return map[string]any{
				"name": name, "served": true, "storage": name == "v1", "schema": map[string]any{"openAPIV3Schema": root},
				"subresources": fixture.Parse(t, []string{"{}", "status: {}", "{status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.a}}"}[g.IntN(3)]),
			}
		}
		manifest := fixture.Manifest(version("v1", spec, status), version("v2", g.Mutate(spec), g.Mutate(status)))
		server := apiserver.Server{CRD: fixture.Schema(t, manifest), Unconfirmed: true}
		for i := range 8 {
			v, stored := server.CRD.Versions[i%2], fixture.Widget("w", g.Value(spec, 0.03))
			stored["status"] = g.Value(status, 0.03)
			read, _ := server.Read(t.Context(), stored, v)
			if shared, _ := server.ReadShared(t.Context(), stored, v); !reflect.DeepEqual(read, shared) {
				t.Fatalf("seed %d: Read gives %s, and ReadShared %s", seed, text.ShowWhole(read), text.ShowWhole(shared))
			}
			if !server.SurelyAccepts(t.Context(), read, v) {
				continue
			}
			accepted++
			results := []apiserver.Result{
				server.Create(t.Context(), runtime.DeepCopyJSON(read)), server.Update(t.Context(), runtime.DeepCopyJSON(read), stored),
			}
			if v.HasStatus() {
				bare := maps.Clone(read)
				delete(bare, "status")
				results = append(results,
					server.UpdateStatus(t.Context(), runtime.DeepCopyJSON(read), stored), server.UpdateStatus(t.Context(), runtime.DeepCopyJSON(read), bare))
			}
			for write, result := range results {
				if result.Refused() {
					t.Fatalf("seed %d: write %d of %s %s\n%s", seed, write, text.ShowWhole(read), result.Violations[0].Reason(), text.ShowWhole(manifest))
				}
			}
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d objects took the shortcut", accepted)
	}
}

func TestTheShortcutLeavesTheseStatusesToTheWholeWay(t *testing.T) {
	for definition, status := range map[string]any{
		"required: [status], properties: {status: {type: object, nullable: true}}":                                                                              nil,
		"properties: {status: {type: object, default: {phase: New}, properties: {phase: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}": map[string]any{"phase": "Done"},
	} {
		c := fixture.Schema(t, fixture.Fragment(t, "{subresources: {status: {}}, openAPIV3Schema: {type: object, "+definition+"}}"))
		object := storedWidget("v1", map[string]any{"status": status})
		if (apiserver.Server{CRD: c}).SurelyAccepts(t.Context(), object, c.Versions[0]) {
			t.Errorf("%s: the status %v is taken to pass every write", definition, status)
		}
	}
}
