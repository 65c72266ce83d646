package defaulting_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/defaulting"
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

func ExampleCheck() {
	var document map[string]any
	if err := yaml.Unmarshal([]byte(manifest), &document); err != nil {
		log.Fatal(err)
	}
	c, _, err := crd.Decode(document, crd.NewestRelease)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range defaulting.Check(c) {
		fmt.Printf("%s: %s\n", f.Field, f.Message)
	}
	// Output: queues.*.workers: the default 0 is below the minimum 1
}
