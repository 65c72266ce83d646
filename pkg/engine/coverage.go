package engine

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// The checks in this file report what could not be reviewed.

// InputInvalid is for a caller that cannot read a file or a document.
var InputInvalid = &pass.Check{
	Name:     "input-invalid",
	Severity: check.Error,
	Summary:  "A file or document cannot be read as a Kubernetes manifest.",
	Explanation: "It is not valid YAML or JSON, repeats a key, is an unrendered template, or is past a limit of size or " +
		"nesting; or it is a kustomization or chart that cannot be built. The other documents are still reviewed. " +
		"Outside a CRD a repeated key is a warning, since kubectl takes the last.",
	Example: `# File
apiVersion: example.com/v1
kind: Broker
metadata:
  name: {{ .Values.name }}`,
	Remedy: "Correct the file, or render it first.",
}

// KindUnknown is for a caller that must check an object and has no CRD for it.
var KindUnknown = &pass.Check{
	Name:     "kind-unknown",
	Severity: check.Error,
	Summary:  "No CRD is known for an object's kind.",
	Explanation: "`check` counts such objects as skipped. It reports them if it is told to insist on a CRD, or if the kind " +
		"differs from a known one only in case. In `preview` it is a warning.",
	Example: `# File, checked with --require-crds
apiVersion: example.com/v1
kind: Brokr
metadata: {name: mail}`,
	Remedy: "Correct the apiVersion or kind, or supply the CRD with --crds or --cluster.",
}

// ObjectsUnread is for an audit that cannot list a CRD's objects.
var ObjectsUnread = &pass.Check{
	Name:        "stored-objects-unread",
	Severity:    check.Warning,
	Summary:     "An audit could not list a CRD's objects.",
	Explanation: "The user may not list them, the kind is not served, or the API server kept failing. The CRD itself is still checked.",
	Example: `# Installed
size: {type: integer}
---
# Unreadable: the user may list CRDs and nothing else`,
	Remedy: "Grant list on the kind, or run the audit again.",
}

// CheckCrashed reports a fault of crdguard's own.
var CheckCrashed = &pass.Check{
	Name:        "check-crashed",
	Severity:    check.Warning,
	Summary:     "A check crashed.",
	Explanation: "That is a fault in crdguard, and must not stop a release. The other checks still ran.",
	Example:     "# No input is known to do this.",
	Remedy:      "Report it to the crdguard project, with the CRD.",
}

// SearchLimit reports a CRD on which the search for witnesses was cut short.
var SearchLimit = &pass.Check{
	Name:     "search-limit",
	Severity: check.Warning,
	Summary:  "The search for witnesses stopped at its limit of work.",
	Explanation: "One CRD gets 50,000 trial objects and a CEL cost of 40,000,000. Past that, faults that need a witness or " +
		"a rule's result may be missed. The API server's verdict and the checks that read only the schema are complete.",
	Example: `type: object
required: [grid]
properties:
  grid:
    type: array
    minItems: 1000
    items: {type: array, minItems: 1000, items: {type: array, minItems: 1000, items: {type: integer}}}
  zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}`,
	Remedy: "Lower the CRD's minItems and minProperties, or the cost of its rules.",
}

// NoSample is for a caller that found no valid object of a version.
var NoSample = &pass.Check{
	Name:     "sample-not-found",
	Severity: check.Error,
	Summary:  "`crdguard sample` found no valid object for a version.",
	Explanation: "The finding names the constraint that the nearest object breaks. Either no value meets it, or the " +
		"search, which is bounded, did not find one.",
	Example: `# File, given to crdguard sample
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: locks.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Lock, plural: locks}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [code]
        properties:
          code: {type: integer, x-kubernetes-validations: [{rule: self * self == 1522756}]}`,
	Remedy: "Give the field an example or a default that is valid, or relax the constraint.",
}
