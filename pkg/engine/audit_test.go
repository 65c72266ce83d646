package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

const auditedVersion = `
subresources: {status: {}}
openAPIV3Schema:
  type: object
  properties:
    spec:
      type: object
      properties:
        sizes: {type: array, maxItems: 9, items: {type: integer, maximum: 3}}
        step: {type: integer, x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self == 0", optionalOldSelf: true}]}
        count: {type: integer, x-kubernetes-validations: [{rule: "self < 5 || self > oldSelf"}]}
    status:
      type: object
      properties:
        ready: {type: integer, minimum: 0}
`

func auditOf(t *testing.T, options engine.Options, objects ...map[string]any) (found []check.Finding, tried int) {
	t.Helper()
	verdict := engine.New(options).Review(t.Context(), engine.Request{
		Phase: engine.Auditing, New: fixture.Decode(t, fixture.Fragment(t, auditedVersion)), Cluster: upgrade.Cluster{Objects: upgrade.Supplied(objects)},
	})
	for _, f := range verdict.Findings {
		if strings.HasPrefix(f.Check, "stored-") || f.Check == "check-crashed" {
			found = append(found, f)
		}
	}
	return found, verdict.ObjectsTried
}

func TestAuditSaysWhichWriteOfAnObjectIsRefused(t *testing.T) {
	const exported = `{apiVersion: example.com/v1, kind: Widget, %s, metadata: {name: a, namespace: shop, uid: u, resourceVersion: "7",
  generation: 3, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-01-02T00:00:00Z", finalizers: [example.com/hold]}}`
	for body, want := range map[string][]string{
		"spec: {step: 2}, status: {ready: 1}": nil,
		"spec: {sizes: [4, 5]}":               {"spec.sizes.*: the object cannot be created again as it is"},
		"spec: {}, status: {ready: -1}":       {"status.ready: the object cannot be created again as it is"},
		"spec: {count: 7}":                    {"spec.count: the API server refuses even an update that only removes a finalizer"},
	} {
		findings, _ := auditOf(t, engine.Options{}, fixture.Parse(t, fmt.Sprintf(exported, body)))
		var got []string
		for _, f := range findings {
			got = append(got, f.Field+": "+f.Note)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", body, diff)
		}
	}
}

func TestAuditCountsEachObjectOnceAndInOrder(t *testing.T) {
	const count = 1200 // That is several pages.
	var objects []map[string]any
	var names []string
	for i := range count {
		name := fmt.Sprintf("w%04d", i)
		objects = append(objects, fixture.Widget(name, map[string]any{"sizes": []any{int64(4), int64(5)}}))
		names = append(names, "default/"+name)
	}
	for all, want := range map[bool][]string{false: names[:5], true: names} {
		findings, tried := auditOf(t, engine.Options{AllAffected: all}, objects...)
		if len(findings) != 1 || tried != count {
			t.Fatalf("tried %d objects, and found %s", tried, checksOf(findings))
		}
		if diff := cmp.Diff(&check.Affected{Count: count, Checked: count, Examples: want}, findings[0].Affected); diff != "" {
			t.Error(diff)
		}
	}
}
