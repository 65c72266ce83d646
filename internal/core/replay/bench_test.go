package replay_test

import (
	"fmt"
	"testing"

	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/test/fixture"
)

// twoVersions returns a CRD whose objects may be stored in v1 or v2, with more fields in the spec of each.
func twoVersions(tb testing.TB, mostPort int, inV1, inV2 string) *schema.CRD {
	tb.Helper()
	const version = `{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
  spec: {type: object, properties: {%s zone: {type: string}, ports: {type: array, maxItems: 16, items: {
    type: object, required: [port], x-kubernetes-validations: [{rule: self.port != 22}],
    properties: {port: {type: integer, maximum: %d}, name: {type: string, pattern: '^[a-z0-9-]+$'}}}}}}}}}}`
	manifest := fixture.Fragment(tb, "versions: ["+fmt.Sprintf(version, "v1", false, inV1, mostPort)+", "+
		fmt.Sprintf(version, "v2", true, "tier: {type: string}, "+inV2, mostPort)+"]")
	manifest["status"] = map[string]any{"storedVersions": []any{"v1", "v2"}}
	return fixture.Schema(tb, manifest)
}

// BenchmarkTry measures the replay of one object, for updates that harm none.
func BenchmarkTry(b *testing.B) {
	const withDefault = "mode: {type: string, default: a},"
	object := fixture.Widget("w", fixture.Parse(b, "{zone: a, ports: [{port: 80, name: web}, {port: 443, name: tls}, {port: 9090, name: metrics}]}"))
	object["apiVersion"] = "example.com/v2"
	old := twoVersions(b, 65535, "", "")
	for name, next := range map[string]*schema.CRD{
		"bound":           twoVersions(b, 32767, "", ""),
		"default-in-both": twoVersions(b, 65535, withDefault, withDefault),
		"default-in-one":  twoVersions(b, 65535, "", withDefault),
	} {
		b.Run(name, func(b *testing.B) {
			listing := replay.New(old, next, schemadiff.Compare(b.Context(), old, next), replay.Options{}).Listings[0]
			b.ReportAllocs()
			for b.Loop() {
				if err := listing.Try(b.Context(), object, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
