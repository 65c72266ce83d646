package upgrade

import (
	"context"
	"iter"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Cluster is what is known of the place where a CRD is installed.
type Cluster struct {
	// Objects is nil if the stored objects were not supplied.
	Objects Store
	// NoObjects says why Objects is nil, as in "the stored objects were not supplied", which is the default.
	NoObjects string
	// ServiceExists is nil if that is not known.
	ServiceExists func(ctx context.Context, namespace, name string) (bool, error)
	// Converter calls the conversion webhook of the new CRD, or is nil. An error that wraps
	// errors.ErrUnsupported says that the webhook cannot be reached from here.
	Converter apiserver.Converter
	// DeniedDeletion, for an audit, says what shows that a deletion of the CRD is being denied, or returns "". It may be nil.
	DeniedDeletion func(ctx context.Context, c *crd.CRD) string
}

// Store gives the objects of a CRD.
type Store interface {
	// Pages lists the objects as they read through one served version. size is a hint. The consumer owns
	// the items, and may stop early.
	Pages(ctx context.Context, c *crd.CRD, version string, size int) iter.Seq2[Page, error]
}

// Page is a part of a list.
type Page struct {
	Items []map[string]any
	// Remaining counts the objects after this page, or is -1 if that is not known.
	Remaining int64
}
