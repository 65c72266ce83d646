package validation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/pruning"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestAnErrorIsConfinedIfObjectsCanAvoidIt(t *testing.T) {
	version := func(name string, served, storage bool, field string) string {
		return fmt.Sprintf("\n- {name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object, required: [f], properties: {f: {%s}}}}}",
			name, served, storage, field)
	}
	scale := func(spec string) string {
		return "subresources: {scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n}}\n" +
			"openAPIV3Schema: {type: object, properties: {spec: {type: object, " + spec + "}}}"
	}
	const sound = "type: integer"
	const two = "properties: {f: {DEAD}, g: {type: string}}"
	for fragment, want := range map[string]bool{
		"f: {DEAD}": true,
		"f: {type: object, required: [f], " + two + "}":                                                                            true,
		"{type: object, required: [f], " + two + "}":                                                                               false,
		"{type: object, allOf: [{required: [f]}], " + two + "}":                                                                    false,
		"{type: object, minProperties: 1, " + two + "}":                                                                            true,
		"{type: object, minProperties: 2, " + two + "}":                                                                            false,
		"{type: object, oneOf: [{required: [f]}, {required: [g]}], " + two + "}":                                                   true,
		"{type: object, anyOf: [{required: [f]}, {required: [f, g]}], " + two + "}":                                                false,
		"{type: object, x-kubernetes-validations: [{rule: has(self.f)}], " + two + "}":                                             false,
		"{type: object, x-kubernetes-validations: [{rule: has(self.g)}], " + two + "}":                                             true,
		"{type: object, required: [f], properties: {f: {DEAD, nullable: true}}}":                                                   true,
		"f: {type: object, default: {}, required: [f], " + two + "}":                                                               false,
		"{type: object, required: [l], properties: {l: {type: array, items: {DEAD}}}}":                                             true,
		"{type: object, required: [l], properties: {l: {type: array, minItems: 1, items: {DEAD}}}}":                                false,
		"{type: object, additionalProperties: {DEAD}}":                                                                             true,
		"{type: object, minProperties: 1, additionalProperties: {DEAD}}":                                                           false,
		"{type: object, required: [a], additionalProperties: {DEAD}}":                                                              false,
		"{type: object, required: [o], allOf: [{properties: {o: {required: [f]}}}], properties: {o: {type: object, " + two + "}}}": false,

		"openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [f], " + two + "}}}":   false,
		"openAPIV3Schema: {type: object, properties: {status: {type: object, required: [f], " + two + "}}}": true,

		"versions:" + version("v1", true, false, "DEAD") + version("v2", true, true, sound):                                       true,
		"versions:" + version("v1", true, false, "DEAD") + version("v2", true, true, "DEAD"):                                      false,
		"versions:" + version("v1", true, false, "DEAD, title: a") + version("v2", true, true, "DEAD"):                            false,
		"versions:" + version("v1", true, false, "DEAD") + version("v2", false, true, sound):                                      false,
		"versions:" + version("v1", true, false, "DEAD") + version("v2", false, true, sound) + version("v3", true, false, sound):  true,
		"versions:" + version("v1", true, false, "DEAD") + version("v2", false, true, sound) + version("v3", true, false, "DEAD"): false,

		"f: {type: integer, enum: [a]}":                                  true,
		"f: {type: object, required: [a]}":                               true,
		"f: {type: integer, format: int32, maximum: 4294967295}":         true,
		"f: {type: object, oneOf: [{}, {}]}":                             true,
		"{type: object, required: [a], properties: {b: {type: string}}}": false,
		scale("properties: {m: {type: integer}}"):                        true,
		scale("properties: {'n': {type: string}}"):                       true,
		scale("required: ['n'], properties: {'n': {type: string}}"):      false,
	} {
		c := fixture.Decode(t, fixture.Fragment(t, strings.ReplaceAll(fragment, "DEAD", "type: integer, minimum: 2, maximum: 1")))
		var confined []bool
		for _, f := range append(validation.Check(c), pruning.Check(c)...) {
			if f.Severity == check.Error && f.Check != "default-invalid" {
				confined = append(confined, f.Confined)
			}
		}
		if len(confined) != 1 || confined[0] != want {
			t.Errorf("%s\ngot errors confined %v, want one with %t", fragment, confined, want)
		}
	}
}
