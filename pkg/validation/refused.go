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
		accepted := plainlyAccepted(p.Context, p.CRD, p.Stored)
		if accepted && p.Stored == nil {
			p.CRD.RecordAccepted()
		}
		if accepted || p.Context.Err() != nil {
			return
		}
		errs := askServer(p.Context, p.CRD, p.Stored, whole)
		// A rule that the end of the context cuts short looks like one that fails.
		if p.Context.Err() == nil {
			explain(p, errs)
		}
	},
}

// ServerErrors returns the API server's errors for creating a CRD, or for updating stored to it, unchanged.
func ServerErrors(c, stored *schema.CRD) field.ErrorList {
	return askServer(context.Background(), c, stored, whole)
}

func whole(c *schema.CRD) *apiextensionsv1.CustomResourceDefinition { return c.Definition }

func toInternal(definition *apiextensionsv1.CustomResourceDefinition, release schema.Release) (*apiextensions.CustomResourceDefinition, error) {
	internal := &apiextensions.CustomResourceDefinition{}
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(definition, internal, nil); err != nil {
		return nil, err
	}
	if shared := internal.Spec.Validation; shared != nil {
		release.ForUpstream(shared.OpenAPIV3Schema)
	}
	for _, v := range internal.Spec.Versions {
		if v.Schema != nil {
			release.ForUpstream(v.Schema.OpenAPIV3Schema)
		}
	}
	return internal, nil
}

// askServer prepares a create or an update as the API server does, and runs its validation on what is shown of each CRD.
func askServer(ctx context.Context, c, stored *schema.CRD, shown func(*schema.CRD) *apiextensionsv1.CustomResourceDefinition) field.ErrorList {
	next, err := toInternal(shown(c), c.Release)
	var old *apiextensions.CustomResourceDefinition
	if err == nil && stored != nil {
		old, err = toInternal(shown(stored), c.Release)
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
		return pattern.AfterUpstream(servervalidation.ValidateCustomResourceDefinition(ctx, next))
	}
	errs := pattern.AfterUpstream(servervalidation.ValidateCustomResourceDefinitionUpdate(ctx, next, old))
	if !c.Release.Has(schema.CABundleValidation) {
		errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return err.Field == "spec.conversion.webhookClientConfig.caBundle" })
	}
	return errs
}

// written keeps the metadata that a client decides. The API server sets or clears the rest.
func written(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: meta.Name, GenerateName: meta.GenerateName, Labels: meta.Labels, Annotations: meta.Annotations,
		OwnerReferences: meta.OwnerReferences, Finalizers: meta.Finalizers, ResourceVersion: "1", Generation: 1,
	}
}
