package e2e

import (
	"fmt"
	"strings"
)

// The properties of a Widget's spec.
const (
	sizeAndZone = `size: {type: integer, maximum: 100}, zone: {type: string}`
	sizeOnly    = `size: {type: integer, maximum: 100}`
	// smallerSize is breaking, but harms no widget() object.
	smallerSize = `size: {type: integer, maximum: 50}, zone: {type: string}`
	// badDefault is accepted by Kubernetes, which does not look at defaults under additionalProperties.
	badDefault  = `queues: {type: object, additionalProperties: {type: object, properties: {workers: {type: integer, minimum: 1, default: 0}}}}`
	goodDefault = `queues: {type: object, additionalProperties: {type: object, properties: {workers: {type: integer, minimum: 1, default: 1}}}}`
)

// widgets returns the CRD widgets.GROUP.
func widgets(group, properties string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {%[2]s}}
`, group, properties)
}

// secretZone must never appear in an answer.
const secretZone = "confidential-zone"

func widget(group, name string) string {
	return fmt.Sprintf(`{"apiVersion": "%s/v1", "kind": "Widget", "metadata": {"name": %q}, "spec": {"size": 10, "zone": %q}}`, group, name, secretZone)
}

// sameKindAs returns a CRD of another name that claims the kind of a widgets() CRD.
func sameKindAs(crd string) string { return strings.ReplaceAll(crd, "widgets", "gadgets") }

// manyFields returns n properties with a CEL rule each, to make a CRD costly to review.
func manyFields(n int) string {
	fields := make([]string, n)
	for i := range fields {
		fields[i] = fmt.Sprintf(`f%d: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "self != 'v%d'"}]}`, i, i)
	}
	return strings.Join(fields, ", ")
}
