package pruning

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var droppedKeys = &pass.Check{
	Name:     "gitops-dropped-keys",
	Severity: check.Note,
	Summary:  "The manifest has keys that the API server does not store, such as preserveUnknownFields: false.",
	Explanation: "The API server leaves out most keys that are false, zero or empty. A tool that compares the manifest with the " +
		"live CRD can then show a difference that no sync removes. Only a file shows this: admission and audit see the " +
		"CRD without the keys.",
	Example: `spec:
  preserveUnknownFields: false`,
	Remedy:  "Remove the keys; it changes nothing else.",
	Propose: proposeRemovingKeys,
	Run: func(p *pass.Pass) {
		dropped := p.CRD.DroppedKeys
		if len(dropped) == 0 {
			return
		}
		var keys []string
		for _, at := range dropped {
			keys = append(keys, at[len(at)-1])
		}
		slices.Sort(keys)
		f := p.Report(dropped[0], "the API server does not store the manifest's false or empty %s", text.List(slices.Compact(keys)))
		f.Note = "the live CRD never equals the manifest, which a GitOps tool can show as a permanent difference"
		f.Help = "remove the key"
		if len(dropped) > 1 {
			f.Help = fmt.Sprintf("remove this key, and the %d more like it", len(dropped)-1)
		}
	},
}
