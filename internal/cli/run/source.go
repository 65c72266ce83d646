package run

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/check"
)

// addFindings reports the findings of a CRD of the input, each with its place in Go if that is wanted.
func (r *Runner) addFindings(document *manifest.Document, findings []check.Finding) error {
	findings, err := r.addPatchFindings(document, findings)
	if err != nil {
		return err
	}
	if r.Source == nil {
		return r.Out.AddIn(document.Origin, findings)
	}
	for i := range findings {
		if findings[i].Severity >= r.Engine.MinSeverity {
			findings[i].Source = r.Source.LocateFinding(document.Object, &findings[i])
		}
	}
	if !r.Source.HasKind(document.Object) {
		r.Out.WithoutSource(document.Text("metadata", "name"))
	}
	if err := r.Source.Err(); err != nil {
		return fmt.Errorf("--source: %w", err)
	}
	return r.Out.AddIn(document.Origin, findings)
}
