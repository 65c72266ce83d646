package pruning_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/pruning"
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
          template:
            type: object
            properties:
              metadata: {type: object}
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
	for _, f := range pruning.Check(c) {
		fmt.Printf("%s: %s\n", f.Field, f.Message)
	}
	// Output: template.metadata: labels and annotations in template.metadata are dropped: it declares no properties
}
