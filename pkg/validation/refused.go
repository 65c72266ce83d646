package validation

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// Refused reports what the API server's own validation of a CRD refuses.
var Refused = &pass.Check{
	Name:     "crd-refused",
	Severity: check.Error,
	Summary:  "The API server refuses the CRD.",
	Explanation: "This is the verdict of the API server's own code: names, versions, a structural schema, defaults " +
		"that are valid and pruned, and rules that compile. An installed CRD that has this finding cannot be " +
		"restored from a backup.",
	Example: `ports:
  type: array
  x-kubernetes-list-type: map
  x-kubernetes-list-map-keys: [name]
  items: {type: object, properties: {name: {type: string}}}`,
	Remedy: "Follow the finding's help.",
	Run: func(p *pass.Pass) {
		if !plainlyAccepted(p.CRD, p.Stored) {
			explain(p, ServerErrors(p.CRD, p.Stored))
		}
	},
}

// ServerErrors returns the API server's errors for creating a CRD, or for updating stored to it, unchanged.
func ServerErrors(c, stored *schema.CRD) field.ErrorList {
	return askServer(c, stored, func(c *schema.CRD) *apiextensionsv1.CustomResourceDefinition { return c.Definition })
}

func toInternal(definition *apiextensionsv1.CustomResourceDefinition) (*apiextensions.CustomResourceDefinition, error) {
	internal := &apiextensions.CustomResourceDefinition{}
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(definition, internal, nil); err != nil {
		return nil, err
	}
	pattern.BeforeUpstreamCRD(internal)
	return internal, nil
}

// askServer prepares a create or an update as the API server does, and runs its validation.
func askServer(c, stored *schema.CRD, shown func(*schema.CRD) *apiextensionsv1.CustomResourceDefinition) field.ErrorList {
	next, err := toInternal(shown(c))
	var old *apiextensions.CustomResourceDefinition
	if err == nil && stored != nil {
		old, err = toInternal(shown(stored))
	}
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}
	next.ObjectMeta, next.Status = written(&next.ObjectMeta), apiextensions.CustomResourceDefinitionStatus{}
	if old != nil {
		old.ObjectMeta = written(&old.ObjectMeta)
		// A manifest has no status, and stands for a CRD that was installed from it.
		if len(old.Status.Conditions) == 0 && stored.Definition.UID == "" {
			old.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}}
		}
		next.Status = old.Status
	}
	if storage := c.Storage(); storage != nil && !slices.Contains(next.Status.StoredVersions, storage.Name) {
		next.Status.StoredVersions = append(slices.Clone(next.Status.StoredVersions), storage.Name)
	}
	if old == nil {
		return pattern.AfterUpstream(servervalidation.ValidateCustomResourceDefinition(context.Background(), next))
	}
	return pattern.AfterUpstream(servervalidation.ValidateCustomResourceDefinitionUpdate(context.Background(), next, old))
}

// written keeps the metadata that a client decides. The API server sets or clears the rest.
func written(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: meta.Name, GenerateName: meta.GenerateName, Labels: meta.Labels, Annotations: meta.Annotations,
		OwnerReferences: meta.OwnerReferences, Finalizers: meta.Finalizers, ResourceVersion: "1", Generation: 1,
	}
}
