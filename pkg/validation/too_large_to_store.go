package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// The defaults of etcd's --max-request-bytes and of the API server's limit on a request's body.
const (
	etcdRequestBytes   = 1536 << 10
	serverRequestBytes = 3 << 20
)

// TooLargeToStore finds CRDs that a cluster with default limits cannot store.
var TooLargeToStore = &pass.Check{
	Name:     "crd-too-large",
	Severity: check.Error,
	Summary:  "The CRD is larger than etcd's default limit of 1.5 MiB.",
	Explanation: "A dry run passes, and the real write fails with \"etcdserver: request is too large\". At admission " +
		"this only warns, since the cluster's limit may have been raised.",
	Example: `# With 1600 KiB of descriptions, as several versions with several pod templates have
template: {type: string, description: ...}`,
	Remedy: "Drop descriptions (controller-gen crd:maxDescLen=0) or old versions.",
	Run: func(p *pass.Pass) {
		if size := p.CRD.Size; size.Stored > etcdRequestBytes || size.Manifest > serverRequestBytes {
			f := p.Report(nil, "the CRD takes %d KiB as JSON, and etcd stores at most %d KiB by default", size.Manifest>>10, etcdRequestBytes>>10)
			f.Note = "a dry run passes, and the real write fails"
			f.Help = "drop descriptions (controller-gen crd:maxDescLen=0) or old versions"
		}
	},
}
