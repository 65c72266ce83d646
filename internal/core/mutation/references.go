package mutation

import (
	"fmt"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// NamespaceAnnotation names the namespace with which an object's empty references are filled.
const NamespaceAnnotation = "crdguard.io/namespace"

const helmNamespaceAnnotation = "meta.helm.sh/release-namespace"

var (
	clusterRoleBinding = runtimeschema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}
	apiService         = runtimeschema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	definition         = runtimeschema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	mutatingWebhooks   = runtimeschema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}
	validatingWebhooks = runtimeschema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}
)

// FillReferences fills the empty references to a namespace in a
// ClusterRoleBinding, APIService or CRD from the object's own annotations.
// The API server refuses them empty, so no valid object changes.
func FillReferences(object map[string]any) Result {
	return fill(object, admittedReferences(object), "")
}

// admittedReferences leaves out RoleBindings. An empty subject there already means
// the binding's namespace, and a filled one would keep granting access to the
// first namespace's account wherever the binding was copied.
func admittedReferences(object map[string]any) []fieldpath.Pointer {
	switch groupKind(object) {
	case clusterRoleBinding:
		var accounts []fieldpath.Pointer
		for i, subject := range getList(object, "subjects") {
			if getString(subject, "kind") == "ServiceAccount" {
				accounts = append(accounts, fieldpath.Pointer{"subjects"}.Index(i))
			}
		}
		return accounts
	case apiService:
		return []fieldpath.Pointer{{"spec", "service"}}
	case definition:
		return []fieldpath.Pointer{{"spec", "conversion", "webhook", "clientConfig", "service"}}
	}
	return nil
}

// webhookReferences are those of webhook configurations, which the API server never sends to a webhook.
func webhookReferences(object map[string]any) []fieldpath.Pointer {
	if kind := groupKind(object); kind != mutatingWebhooks && kind != validatingWebhooks {
		return nil
	}
	var services []fieldpath.Pointer
	for i := range getList(object, "webhooks") {
		services = append(services, fieldpath.Pointer{"webhooks"}.Index(i).Key("clientConfig", "service"))
	}
	return services
}

// fill sets the namespace of each of the references that exists and has none.
func fill(object map[string]any, references []fieldpath.Pointer, fallback string) Result {
	var result Result
	namespace, source := namespaceFor(object, fallback)
	for _, reference := range references {
		fields := asMap(get(object, reference...))
		if fields == nil || (fields["namespace"] != nil && fields["namespace"] != "") {
			continue
		}
		at := reference.Key("namespace")
		field := strings.Join(at, ".")
		switch {
		case namespace == "":
			result.warn(fmt.Sprintf("%s is empty; set it, or name the namespace in the annotation %s", field, NamespaceAnnotation))
		case !isNamespaceName(namespace):
			result.warn(fmt.Sprintf("%s is empty, and %s does not hold a valid namespace name", field, source))
		default:
			result.Edits = append(result.Edits, Edit{At: at, Value: namespace, Reason: "namespace filled from " + source})
			result.warn(fmt.Sprintf("%s was empty and is set to %q, from %s", field, namespace, source))
		}
	}
	return result
}

func namespaceFor(object map[string]any, fallback string) (namespace, source string) {
	for _, key := range []string{NamespaceAnnotation, helmNamespaceAnnotation} {
		if namespace := getString(annotations.of(object), key); namespace != "" {
			return namespace, "the annotation " + key
		}
	}
	return fallback, "the given namespace"
}

func isNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
