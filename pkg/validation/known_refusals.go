package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/mutation"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/defaulting"
)

// knownRefusal is an error of the API server that people often meet, known by a part of its text.
type knownRefusal struct {
	text string
	// message replaces the server's words, unless it is empty.
	message, help string
	refine        func(*refusal, *check.Finding)
}

var knownRefusals = []knownRefusal{
	{
		text: "type: Required value: must not be empty", message: "the field has no type",
		help: "add a type; for any value use x-kubernetes-preserve-unknown-fields: true, for a number or a string x-kubernetes-int-or-string: true",
	},
	{text: "items: Required value: must be specified", message: "the list has no items schema", help: "add items with a type"},
	{text: "openAPIV3Schema: Required value", message: "the version has no schema", help: "add schema.openAPIV3Schema with type: object"},
	{text: "must not specify anything other than name and generateName", help: "declare only name and generateName; check labels in the controller or with a ValidatingAdmissionPolicy", refine: nameRootMetadata},
	{text: "must not have unknown fields", help: "correct the name in the default, or declare the field", refine: namePrunedDefault},
	{
		text: "so it must have a default or be a required property", message: "a key of a map-type list is neither required nor has a default",
		help: "add the key to the items' required, or give it a default",
	},
	{text: "uniqueItems cannot be set", message: "uniqueItems: true is not allowed", help: "use x-kubernetes-list-type: set"},
	{text: "$ref is not supported", help: "write the referenced schema out in place"},
	{text: "additionalProperties and properties are mutual exclusive", message: "an object cannot have both properties and additionalProperties", help: "keep one of them; unknown fields are pruned without additionalProperties: false"},
	{text: "to be structural", help: "inside allOf, anyOf, oneOf and not keep only constraints, and declare types, defaults and descriptions outside"},
	{text: "because it is defined in", help: "declare the field outside allOf, anyOf, oneOf and not as well"},
	{text: "oldSelf cannot be used on the uncorrelatable", message: "the rule reads oldSelf inside a list whose items have no keys", help: "give the list x-kubernetes-list-type: map and keys, or move the rule onto the list"},
	{
		text: "failed to construct type information", message: "CEL needs a type for the field of a rule, and for each field between it and a rule above",
		help: "give those fields and their items a type, or remove the rule",
	},
	{text: "undefined field", help: "correct the field's name; write a hyphen as __dash__, a dot as __dot__ and a slash as __slash__"},
	{text: "compilation failed", help: "correct the expression"},
	{text: `must be spec.names.plural+"."+spec.group`, message: "metadata.name must be the plural, a dot and the group", help: "rename the CRD, or correct spec.names.plural or spec.group"},
	{text: "exactly one version marked as storage", message: "exactly one version must have storage: true"},
	{text: "metadata.annotations: Too long", message: "the annotations are longer than 256 KiB", help: "client-side apply copies the whole CRD into an annotation; use kubectl apply --server-side"},
	{text: "was previously a storage version", help: "keep the version with served: false; or install the CRD with crdguard apply, which first moves the objects to the storage version and updates status.storedVersions", refine: nameStoredVersion},
	{text: conversionService + ".namespace: Required", help: "set it, or name the namespace in the annotation " + mutation.NamespaceAnnotation + " for crdguard to fill in"},
	{text: "field is immutable", help: "this cannot change while the CRD exists; add a CRD with another name and move the objects"},
	{text: "api-approved.kubernetes.io", help: "use a group of your own domain; those under k8s.io and kubernetes.io need the Kubernetes project's approval"},
}

func nameRootMetadata(r *refusal, f *check.Finding) {
	f.Message = "the schema of the root's metadata may hold nothing but its type, name and generateName"
	if len(r.node.Rules) > 0 {
		f.Help = "move the rule to the root, where it can read self.metadata.name"
	}
	for _, child := range r.node.Children {
		if !child.IsObjectName() {
			f.Message = "the root's metadata cannot declare " + text.Name(child.Name)
			f.At = r.version.NodeAt(child)
			f.SetField(child.Steps())
			return
		}
	}
}

func namePrunedDefault(r *refusal, f *check.Finding) {
	f.Check = defaulting.Pruned.Name
	if unknown, _ := r.node.Prune(r.node.WithDefaults(r.node.Default.Object)); len(unknown) > 0 {
		f.SetCause(unknown[0][len(unknown[0])-1])
		f.Message = fmt.Sprintf("the schema does not declare %s, which the default %s holds", unknown[0], text.Show(r.node.Default.Object))
	}
}

func nameStoredVersion(r *refusal, f *check.Finding) {
	f.Message = fmt.Sprintf("version %v cannot be removed: objects may still be stored in it", r.BadValue)
	f.At = fieldpath.Pointer{"spec", "versions"}
	f.SetField(fieldpath.Pointer{"apiVersion"})
	f.SetCause(r.BadValue)
}
