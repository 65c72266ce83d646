package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// metadataDefaultDropped finds defaults that do not survive metadata coercion.
var metadataDefaultDropped = &pass.Check{
	Name:     "metadata-default-dropped",
	Severity: check.Error,
	Summary:  "A default in an embedded resource's metadata has a key that metadata cannot hold.",
	Explanation: "The API server passes the metadata of an embedded resource through its ObjectMeta type, which drops " +
		"every other key. It accepts the CRD, and stores objects without that part of the default.",
	Example: `resource:
  type: object
  x-kubernetes-embedded-resource: true
  x-kubernetes-preserve-unknown-fields: true
  properties:
    metadata:
      type: object
      default: {label: {team: core}}`,
	Remedy: "Use only fields of ObjectMeta, such as name, labels and annotations.",
	Run: func(p *pass.Pass) {
		findDropped(p, true, func(f *check.Finding) {
			f.Note = "the metadata of an embedded resource keeps only the fields of ObjectMeta, and the API server does not warn"
			f.Help = "use a field of ObjectMeta, such as name, labels or annotations"
		})
	},
}
