package pruning_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/pruning"
	"github.com/crdguard/crdguard/test/fixture"
)

const keeps = "x-kubernetes-preserve-unknown-fields: true"

func named(names ...string) []*pass.Check {
	return slices.DeleteFunc(slices.Clone(pruning.Checks), func(c *pass.Check) bool { return !slices.Contains(names, c.Name) })
}

func TestDroppedContent(t *testing.T) {
	const stopsShort = "warning[pruning-preservation-stops-short] "
	fixture.Expect(t, pruning.Checks, []fixture.Row{
		{Fragment: "openAPIV3Schema: {type: object, " + keeps + ", properties: {spec: {type: object}}}", Want: stopsShort + "spec"},
		{Fragment: "m: {type: object, " + keeps + ", additionalProperties: {type: array, items: {type: object}}}", Want: stopsShort + "spec.m.*.*"},
		{Fragment: "o: {type: object, " + keeps + ", properties: {known: {type: object, properties: {a: {type: string}}}}}"},
		{Fragment: "subresources: {status: {}}\nopenAPIV3Schema: {type: object, properties: {status: {type: object}}}", Want: "warning[pruning-status] status"},
		{Fragment: "t: {type: object, properties: {metadata: {type: object, properties: {labels: {type: object}}}}}", Want: "warning[pruning-template-metadata] spec.t.metadata.labels"},
		{Fragment: "o: {type: object, " + keeps + ", properties: {marker: {type: object, maxProperties: 0}}}"},
		// On a list the marker does reach the items.
		{Fragment: "l: {type: array, " + keeps + ", items: {type: object}}"},
		{Fragment: "r: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object}}}"},
		{Fragment: "t: {type: object, properties: {metadata: {type: object, " + keeps + "}}}"},
	})
}

func TestPaths(t *testing.T) {
	const schema = `
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {size: {type: integer}, name: {type: string}, free: {type: object, ` + keeps + `}}}
    status:
      type: object
      properties:
        conditions: {type: array, items: {type: object, properties: {type: {type: string}, status: {type: string}}}}`
	column := func(kind, path string) string {
		return fmt.Sprintf("additionalPrinterColumns: [{name: C, type: %s, jsonPath: %q}]", kind, path) + schema
	}
	scale := func(spec, status string) string {
		return fmt.Sprintf("subresources: {scale: {specReplicasPath: %s, statusReplicasPath: %s}}", spec, status) + schema
	}
	const broken = "warning[printer-column-broken] "
	fixture.Expect(t, named("printer-column-broken", "pruning-scale-path"), []fixture.Row{
		{Fragment: column("string", `.status.conditions[?(@.type=="Ready")].status`)},
		{Fragment: column("string", `.metadata.labels['app\.kubernetes\.io/name']`)},
		{Fragment: column("date", ".metadata.creationTimestamp")},
		{Fragment: column("string", ".spec.size")},
		{Fragment: column("string", ".spec.free.any[0].thing")},
		{Fragment: column("string", `.status.conditions[?(@.kind=="Ready")].status`), Want: broken + "status.conditions.*.kind"},
		{Fragment: column("string", ".status.conditions[-1:].reason"), Want: broken + "status.conditions.*.reason"},
		{Fragment: column("date", ".metadata.createdAt"), Want: broken + "metadata.createdAt"},
		{Fragment: column("integer", ".spec.name"), Want: broken + "spec.name"},
		{Fragment: scale(".spec.free.replicas", ".status.replicas"), Want: "warning[pruning-scale-path] status.replicas"},
		{Fragment: scale(".spec.name", ".spec.size"), Want: "error[pruning-scale-path] spec.name"},
	})
}

func TestVersions(t *testing.T) {
	versions := func(served bool, stored, other string) string {
		return fmt.Sprintf(`versions:
- {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {f: {%s}}}}}
- {name: v2, served: %t, storage: false, schema: {openAPIV3Schema: {type: object, properties: {f: {%s}}}}}`, stored, served, other)
	}
	const disagree = "warning[pruning-versions-disagree] f"
	fixture.Expect(t, named("pruning-versions-disagree"), []fixture.Row{
		{Fragment: versions(true, "type: string", "type: integer"), Want: disagree},
		{Fragment: versions(true, "type: object, "+keeps, "type: object"), Want: disagree},
		{Fragment: versions(true, "type: object", "type: object, "+keeps), Want: disagree},
		{Fragment: versions(true, "type: object, properties: {a: {type: string}}", "type: object, "+keeps)},
		{Fragment: versions(true, "type: object, properties: {a: {type: string}}", "type: object, properties: {b: {type: string}}, "+keeps), Want: disagree + ".b"},
		{Fragment: versions(false, "type: string", "type: integer")},
		{Fragment: versions(true, "type: string", "type: string, maxLength: 3")},
		{Fragment: versions(true, "type: object, "+keeps, "type: object, "+keeps+", properties: {a: {type: string}}")},
	})
}
