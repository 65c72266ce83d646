// Package crd holds a CustomResourceDefinition that is prepared once for every check.
package crd

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// CRD is a decoded definition. It compiles each part on first use and is safe for concurrent use.
type CRD schema.Handle

// Decode reads an apiextensions.k8s.io/v1 manifest as the API server does, and leaves it unchanged.
// It also returns the paths of the keys that a CRD does not have.
func Decode(manifest map[string]any, release Release) (c *CRD, unknownKeys []string, err error) {
	decoded, unknown, err := schema.Decode(manifest, release)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range unknown {
		unknownKeys = append(unknownKeys, key.At.String())
	}
	return (*CRD)(schema.NewHandle(decoded)), unknownKeys, nil
}

// Name returns metadata.name.
func (c *CRD) Name() string { return schema.Of(c).Name() }

// Definition returns the CRD with the API server's defaults applied. It must not be changed.
func (c *CRD) Definition() *apiextensionsv1.CustomResourceDefinition { return schema.Of(c).Definition }
