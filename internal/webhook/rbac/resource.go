package rbac

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

type resources = sets.Set[runtimeschema.GroupResource]

// builtIn holds the resources that Kubernetes serves itself, even if a CRD has the same name.
var builtIn = sync.OnceValue(func() resources {
	known := sets.New(
		apiextensionsv1.Resource("customresourcedefinitions"),
		runtimeschema.GroupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"},
	)
	for kind := range scheme.Scheme.AllKnownTypes() {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		known.Insert(plural.GroupResource())
	}
	return known
})

func resourceOf(definition *apiextensionsv1.CustomResourceDefinition) runtimeschema.GroupResource {
	return runtimeschema.GroupResource{Group: definition.Spec.Group, Resource: definition.Spec.Names.Plural}
}

// namesAgree holds for every CRD that the API server has validated. Its name then settles its resource.
func namesAgree(definition *apiextensionsv1.CustomResourceDefinition) bool {
	plural, group, _ := strings.Cut(definition.Name, ".")
	return plural == definition.Spec.Names.Plural && group == definition.Spec.Group
}

// listable reports whether a client could list objects of a CRD. A right for any other would serve no
// purpose, or would be a right to something else.
func listable(definition *apiextensionsv1.CustomResourceDefinition) bool {
	servesAny := slices.ContainsFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	return servesAny && everServed(definition) && !builtIn().Has(resourceOf(definition))
}

// everServed is false for a CRD that can have no objects. Established stays true once it has been.
func everServed(definition *apiextensionsv1.CustomResourceDefinition) bool {
	return apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) ||
		apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.NamesAccepted)
}
