package pruning_test

import (
	"testing"

	"github.com/crdguard/crdguard/test/fixture"
)

func TestReplicasThatCanBeAbsent(t *testing.T) {
	scale := func(spec string) string {
		return "subresources: {scale: {specReplicasPath: .spec.pool.size, statusReplicasPath: .status.size}}\n" +
			"openAPIV3Schema: {type: object, properties: {spec: {type: object, " + spec + "}}}"
	}
	const absent = "warning[subresource-scale-replicas-optional] spec.pool.size"
	fixture.Expect(t, named("subresource-scale-replicas-optional"), []fixture.Row{
		{Fragment: scale("required: [pool], properties: {pool: {type: object, properties: {size: {type: integer}}}}"), Want: absent},
		{Fragment: scale("properties: {pool: {type: object, properties: {size: {type: integer, default: 1}}}}"), Want: absent},
		{Fragment: scale("properties: {pool: {type: object, default: {size: 1}, properties: {size: {type: integer}}}}"), Want: absent},
		{Fragment: scale(keeps), Want: absent},
		{Fragment: scale("properties: {pool: {type: object, default: {}, properties: {size: {type: integer, default: 1}}}}")},
		{Fragment: scale("required: [pool], properties: {pool: {type: object, required: [size], properties: {size: {type: integer}}}}")},
		{Fragment: scale("x-kubernetes-validations: [{rule: has(self.pool) && has(self.pool.size)}], properties: {pool: {type: object, properties: {size: {type: integer}}}}")},
		{Fragment: scale("properties: {other: {type: integer}}")},
	})
}

func TestStatusSubresource(t *testing.T) {
	const status = "properties: {status: {type: object, properties: {phase: {type: string}}}}"
	versions := func(served, second string) string {
		return "versions:\n- {name: v2, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, " + status + "}}}" +
			"\n- {name: v1, served: " + served + ", schema: {openAPIV3Schema: {type: object, " + second + "}}}"
	}
	const inSome = "warning[subresource-status-in-some-versions] status"
	fixture.Expect(t, named("subresource-status-in-some-versions", "subresource-status-missing"), []fixture.Row{
		{Fragment: versions("true", status), Want: inSome},
		{Fragment: versions("true", keeps), Want: inSome},
		{Fragment: versions("false", status)},
		{Fragment: versions("true", "properties: {spec: {type: object}}")},
		{Fragment: "openAPIV3Schema: {type: object, " + status + "}", Want: "note[subresource-status-missing] status"},
		{Fragment: "openAPIV3Schema: {type: object, required: [status], " + status + "}"},
	})
}
