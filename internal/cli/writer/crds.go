package writer

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// CRDManager is the field manager of every write of a CRD.
const CRDManager = "crdguard"

// CRD is a definition, installed or not, with the manifest that it was decoded from. Neither may be changed.
type CRD struct {
	*crd.CRD
	Manifest map[string]any
}

// Schema returns the CRD's versions and their fields.
func (c *CRD) Schema() *schema.CRD { return schema.Of(c.CRD) }

// StoredVersions returns the versions in which objects may be stored.
func (c *CRD) StoredVersions() []string { return c.Definition().Status.StoredVersions }

// CABundle returns the conversion webhook's caBundle, or nil.
func (c *CRD) CABundle() []byte {
	if config := clientConfigOf(&c.Definition().Spec); config != nil {
		return config.CABundle
	}
	return nil
}

// IsLike reports whether two reads show the same CRD with the same spec, but for a renewed caBundle.
func (c *CRD) IsLike(other *CRD) bool {
	return c.Definition().UID == other.Definition().UID && equality.Semantic.DeepEqual(c.withoutCABundle(), other.withoutCABundle())
}

func (c *CRD) withoutCABundle() apiextensionsv1.CustomResourceDefinitionSpec {
	spec := c.Definition().Spec
	spec.Conversion = spec.Conversion.DeepCopy()
	if config := clientConfigOf(&spec); config != nil {
		config.CABundle = nil
	}
	return spec
}

func clientConfigOf(spec *apiextensionsv1.CustomResourceDefinitionSpec) *apiextensionsv1.WebhookClientConfig {
	if spec.Conversion.Webhook == nil {
		return nil
	}
	return spec.Conversion.Webhook.ClientConfig
}

// Decode prepares a manifest.
func (c *Client) Decode(manifest map[string]any) (*CRD, error) {
	decoded, _, err := crd.Decode(manifest, c.release)
	if err != nil {
		return nil, fmt.Errorf("decode a CRD: %w", err)
	}
	return &CRD{CRD: decoded, Manifest: manifest}, nil
}

func crdRequest(request *rest.Request, name string) *rest.Request {
	return request.AbsPath("apis", apiextensionsv1.GroupName, "v1").Resource("customresourcedefinitions").Name(name)
}

// Installed reads a CRD. If there is none, apierrors.IsNotFound holds for the error.
func (c *Client) Installed(ctx context.Context, name string) (*CRD, error) {
	manifest, err := receive(ctx, crdRequest(c.rest.Get(), name))
	if err != nil {
		return nil, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	return c.Decode(manifest)
}

// ApplyCRD applies a manifest server-side, and takes over the fields that other managers set otherwise.
func (c *Client) ApplyCRD(ctx context.Context, name string, manifest map[string]any, mode Mode) (*CRD, error) {
	return c.sendCRD(ctx, crdRequest(c.rest.Patch(types.ApplyYAMLPatchType), name).Param("force", "true"), manifest, mode)
}

// ReplaceCRD updates an installed CRD to a manifest that has its resourceVersion.
func (c *Client) ReplaceCRD(ctx context.Context, name string, manifest map[string]any, mode Mode) (*CRD, error) {
	return c.sendCRD(ctx, crdRequest(c.put(), name), manifest, mode)
}

// PatchCRDMetadata merges keys into the metadata of a CRD, unless that has changed since it was read.
func (c *Client) PatchCRDMetadata(ctx context.Context, read *CRD, metadata map[string]any) (*CRD, error) {
	metadata["resourceVersion"] = read.Definition().ResourceVersion
	return c.sendCRD(ctx, crdRequest(c.rest.Patch(types.MergePatchType), read.Name()), map[string]any{"metadata": metadata}, Persist)
}

// SetStoredVersions writes status.storedVersions, unless the CRD has changed since it was read.
func (c *Client) SetStoredVersions(ctx context.Context, read *CRD, versions []string, mode Mode) (*CRD, error) {
	patch := map[string]any{
		"metadata": map[string]any{"resourceVersion": read.Definition().ResourceVersion},
		"status":   map[string]any{"storedVersions": versions},
	}
	return c.sendCRD(ctx, crdRequest(c.rest.Patch(types.MergePatchType), read.Name()).SubResource("status"), patch, mode)
}

func (c *Client) sendCRD(ctx context.Context, request *rest.Request, body map[string]any, mode Mode) (*CRD, error) {
	manifest, err := send(ctx, request, CRDManager, body, mode)
	if err != nil {
		return nil, err
	}
	return c.Decode(manifest)
}
