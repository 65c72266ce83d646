package upgrade

import (
	"context"

	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Options say where the stored objects are, and what may be said of them.
type Options struct {
	Cluster Cluster
	// HideObjects keeps their names and counts out of the findings.
	HideObjects bool
	// AllAffected names every object that a finding is about.
	AllAffected bool
	// MayHideObjects is set for a CRD that can have objects although it serves no version.
	MayHideObjects bool
}

// Report is what a write of a CRD does to clients and to the stored objects.
type Report struct {
	Findings []check.Finding
	// Subject and Harms are what a token is made of. There is a harm for each finding.
	Subject token.Subject
	Harms   []token.Harm
	// ObjectsTried counts the stored objects that were read.
	ObjectsTried int
	// Incomplete is set if the context ended before the CRDs were compared.
	Incomplete bool
}

// Review reports on a create, which has no old CRD, an update, or a deletion, which has no next one.
// It applies no policy and no token; package engine does.
func Review(ctx context.Context, old, next *crd.CRD, o Options) Report {
	if next == nil {
		return reviewDeletion(ctx, old, o)
	}
	var report Report
	if old != nil {
		report = reviewUpdate(ctx, old, next, o)
	}
	for _, f := range missingConversion(ctx, next, o.Cluster) {
		report.add(f, token.Harm{Kind: token.Other})
	}
	return report
}

func (r *Report) add(f check.Finding, harm token.Harm) {
	r.Findings, r.Harms = append(r.Findings, f), append(r.Harms, harm)
}
