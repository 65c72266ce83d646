package engine_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdguard/crdguard/pkg/engine"
)

const manifest = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: brokers.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Broker, plural: brokers}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          queues:
            type: object
            additionalProperties:
              type: object
              properties:
                workers: {type: integer, minimum: 1, default: 0}
`

func Example() {
	var document map[string]any
	if err := yaml.Unmarshal([]byte(manifest), &document); err != nil {
		log.Fatal(err)
	}
	e := engine.New(engine.Options{})
	c, findings := e.Decode(document)
	if c != nil {
		findings = append(findings, e.Check(c)...)
	}
	for _, f := range findings {
		fmt.Printf("%s[%s] %s: %s\n", f.Severity, f.Check, f.Field, f.Message)
		fmt.Println("witness:", f.Witness["queues"])
	}
	// Output:
	// error[default-invalid] queues.*.workers: the default 0 is below the minimum 1
	// witness: map[a:map[]]
}
