package upgrade

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// missingConversion reports a conversion webhook whose Service is known not to exist.
func missingConversion(ctx context.Context, c *crd.CRD, cluster Cluster) []check.Finding {
	service := conversionService(schema.Of(c))
	if service == nil || cluster.ServiceExists == nil {
		return nil
	}
	if exists, err := cluster.ServiceExists(ctx, service.Namespace, service.Name); exists || err != nil {
		return nil
	}
	f := conversionMissing.New(fmt.Sprintf("the conversion webhook's Service %s/%s does not exist", service.Namespace, service.Name))
	f.SetField(fieldpath.Pointer{"apiVersion"})
	f.SetCause(service.Namespace, service.Name)
	f.CRD, f.At = c.Name(), fieldpath.Pointer{"spec", "conversion", "webhook", "clientConfig", "service"}
	f.Note, f.Help = "until it does, objects in another version can be neither read nor deleted", "deploy the webhook, or correct the Service's name and namespace"
	return []check.Finding{f}
}

// conversionService returns the Service of a conversion webhook that has versions to convert between, or nil.
func conversionService(c *schema.CRD) *apiextensionsv1.ServiceReference {
	webhook := c.Definition.Spec.Conversion.Webhook
	if !c.ConvertsByWebhook() || len(c.Versions) < 2 || webhook == nil || webhook.ClientConfig == nil {
		return nil
	}
	return webhook.ClientConfig.Service
}
