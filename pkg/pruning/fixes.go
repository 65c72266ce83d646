package pruning

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

const preserveSetting = patch.PreserveKeyword + ": true"

func preserving(f pass.Fault) patch.Proposal {
	return patch.Proposal{
		Description: "set " + preserveSetting + " on " + f.Node.Label(),
		Edits:       []patch.Edit{{At: f.Keyword(patch.PreserveKeyword), Value: true}},
		Hint:        "+" + patch.Marker(patch.PreserveKeyword, true),
	}
}

func proposePreserving(f pass.Fault) []patch.Proposal {
	proposal := preserving(f)
	if f.Node.AdditionalProperties != nil {
		proposal.Description, proposal.Hint = "replace additionalProperties: true with "+preserveSetting, ""
		proposal.Edits = append(proposal.Edits, patch.Edit{Op: patch.Remove, At: f.Keyword("additionalProperties")})
	}
	return []patch.Proposal{proposal}
}

// proposeMetadata declares what is dropped. No marker does that, so in Go the second proposal is the one to take.
func proposeMetadata(f pass.Fault) []patch.Proposal {
	const generatorOption = "with controller-gen, use crd:generateEmbeddedObjectMeta=true"
	anyString := map[string]any{"type": "string"}
	if f.Node.Name != "metadata" {
		return []patch.Proposal{{
			Description: "add additionalProperties: {type: string} to " + f.Node.Field(),
			Edits:       []patch.Edit{{At: f.Keyword("additionalProperties"), Value: anyString}},
		}}
	}
	mapOfStrings := map[string]any{"type": "object", "additionalProperties": anyString}
	declaring := patch.Proposal{
		Description: "declare labels and annotations as maps of strings",
		Edits: []patch.Edit{
			{At: f.Keyword("properties").Key("annotations"), Value: mapOfStrings},
			{At: f.Keyword("properties").Key("labels"), Value: mapOfStrings},
		},
		Hint: generatorOption,
	}
	keepingAll := preserving(f)
	keepingAll.Hint += "; or, " + generatorOption
	return []patch.Proposal{declaring, keepingAll}
}

func proposeRemovingKeys(f pass.Fault) []patch.Proposal {
	var edits []patch.Edit
	var keys []string
	for _, at := range f.Pass.CRD.DroppedKeys {
		edits, keys = append(edits, patch.Edit{Op: patch.Remove, At: at}), append(keys, at[len(at)-1])
	}
	slices.Sort(keys)
	description := "remove the false or empty " + text.List(slices.Compact(keys))
	if len(edits) > 1 {
		description += fmt.Sprintf(", in %d places", len(edits))
	}
	return []patch.Proposal{{Description: description, Edits: edits}}
}

// proposeStatus turns the subresource on wherever it is missing, since a CRD that has it in some versions only is at fault too.
func proposeStatus(f pass.Fault) []patch.Proposal {
	var edits []patch.Edit
	var versions []string
	for _, v := range f.Pass.Served() {
		if lacksStatusSubresource(v) {
			edits = append(edits, patch.Edit{At: v.At().Key("subresources", "status"), Value: map[string]any{}})
			versions = append(versions, v.Name)
		}
	}
	return []patch.Proposal{{
		Description: "add subresources: {status: {}} to " + text.List(versions),
		Edits:       edits,
		Hint:        "+" + patch.Marker("status", nil) + "; whoever writes the status must then write to /status",
	}}
}

// lacksStatusSubresource reports whether a version can store a status, and has no subresource for it.
func lacksStatusSubresource(v *schema.Version) bool {
	return !v.HasStatus() && (v.Root().Property("status") != nil || !v.Root().Closed())
}
