package crdindex

import (
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/pkg/crd"
)

// Decode reads a CRD that an API server wrote as JSON. A key that we do not know is no fault there:
// the API server kept it, so it is newer than we are.
func Decode(raw []byte, release crd.Release) (*crd.CRD, error) {
	var manifest map[string]any
	if err := json.Unmarshal(raw, &manifest); err != nil {
		return nil, err
	}
	decoded, _, err := crd.Decode(manifest, release)
	return decoded, err
}
