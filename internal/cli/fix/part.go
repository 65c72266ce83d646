package fix

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// A fix is tried on a part of its CRD, since a review of a large one takes far longer. The part has, in every
// version, the fields that the finding and the edits are about, the rules that see those, and the fields that a valid
// object and these rules need. A place in the CRD is the same place in the part.

type partKey struct {
	whole    *Reviewed
	manifest string
}

// partFor returns the part of a CRD that decides on the proposals for some findings, or the whole if no part shows them all.
func (x *Fixer) partFor(whole *Reviewed, candidates ...candidate) *Reviewed {
	c := schema.Of(whole.CRD)
	about, isInSchemas := focusOf(c, candidates)
	if !isInSchemas {
		return whole
	}
	manifest := whole.Manifest
	cut := map[*schema.Node]any{}
	for _, v := range c.Versions {
		at := v.NodeAt(v.Root())
		if source, found := at.Get(manifest); found && cut[v.Root()] == nil {
			cut[v.Root()] = about.partOf(v).cut(v.Root(), source)
		}
		manifest = patch.Apply(manifest, patch.Edit{At: at, Value: cut[v.Root()]},
			patch.Edit{Op: patch.Remove, At: v.At().Key("additionalPrinterColumns")}, patch.Edit{Op: patch.Remove, At: v.At().Key("selectableFields")})
	}
	key := partKey{whole, text.ShowWhole(manifest)}
	if x.parts[key] == nil {
		decoded, _ := x.authoring.Decode(manifest)
		x.parts[key] = &Reviewed{Manifest: manifest, CRD: decoded, index: whole.known(), borrowsFindings: true}
	}
	if slices.ContainsFunc(candidates, func(each candidate) bool { return !x.shows(x.parts[key], each.Finding) }) {
		return whole
	}
	return x.parts[key]
}

// shows reports whether a part has a finding of the whole. It runs only that finding's check.
func (x *Fixer) shows(part *Reviewed, f *check.Finding) bool {
	if part.CRD == nil {
		return false
	}
	c, _ := engine.Lookup(f.Check)
	shown := pass.Memo(x.passOn(part), c, func() *known {
		if c.Run == nil {
			_, ofDecoding := x.authoring.Decode(part.Manifest)
			return newKnown(ofDecoding)
		}
		return newKnown(x.passOn(part).Run(c))
	})
	return shown.has(f.Identity())
}

// focus is what findings and their edits are about.
type focus struct {
	// edited are those of the fields whose own schema changes.
	fields, edited []fieldpath.Pointer
	rules          map[ruleKey]bool
}

// ruleKey finds a rule in every version.
type ruleKey struct{ field, source string }

// focusOf fails if an edit lies outside the structural schemas.
func focusOf(c *schema.CRD, candidates []candidate) (about focus, isInSchemas bool) {
	about.rules = map[ruleKey]bool{}
	for _, each := range candidates {
		about.fields = append(about.fields, each.Path)
		if r := pass.RuleAt(c, each.At); r != nil {
			about.rules[ruleKey{r.Node.Field(), r.Rule}] = true
		}
		for _, edit := range editsOf(each.proposals) {
			place := patch.PlaceOf(edit.At)
			if !place.InSchema || !c.Versions[place.Version].Structural() {
				return focus{}, false
			}
			if place.Keyword() != schema.RuleKeyword {
				about.fields, about.edited = append(about.fields, place.Field), append(about.edited, place.Field)
			}
		}
	}
	return about, true
}

// part says what is kept of one schema.
type part struct {
	nodes map[*schema.Node]bool
	rules map[*schema.Rule]bool
}

func (about focus) partOf(v *schema.Version) part {
	p := part{nodes: map[*schema.Node]bool{}, rules: map[*schema.Rule]bool{}}
	p.keep(v.Root())
	fields, edited := nodesAt(v, about.fields), nodesAt(v, about.edited)
	isEdited, holdsField := sets.New(edited...), sets.New(v.Root())
	for _, n := range fields {
		p.keep(n)
		holdsField.Insert(n.Path()...)
	}
	p.keepSubresources(v)
	for _, r := range v.Rules() {
		isOwn := about.rules[ruleKey{r.Node.Field(), r.Rule}]
		isInEdited := r.Node.Nearest(isEdited.Has) != nil
		if !isOwn && !isInEdited && !holdsField.Has(r.Node) || celrule.Test(r).Err != nil {
			continue
		}
		test := celsyntax.Analyze(r, celrule.Test(r))
		if reads := test.Reads(); isOwn || isInEdited || slices.ContainsFunc(edited, reads.Sees) || slices.ContainsFunc(fields, reads.SeesValue) {
			p.keepRule(test)
		}
	}
	p.fillEmptied(v.Root())
	return p
}

func (p part) keepSubresources(v *schema.Version) {
	if v.HasStatus() {
		p.keep(v.Root().Property("status"))
	}
	if scale := v.Scale(); scale != nil {
		for _, path := range []string{scale.SpecReplicasPath, scale.StatusReplicasPath, ptr.Deref(scale.LabelSelectorPath, "")} {
			n, _ := v.Root().Follow(schema.ScalePath(path))
			p.keep(n)
		}
	}
}

// nodesAt returns the fields at the paths, or the nearest above that the version has.
func nodesAt(v *schema.Version, paths []fieldpath.Pointer) (nodes []*schema.Node) {
	for _, path := range paths {
		n, _ := v.Root().Follow(path)
		nodes = append(nodes, n)
	}
	return nodes
}

func (p part) keepRule(test *celsyntax.Analysis) {
	p.rules[test.Rule] = true
	p.keep(test.Rule.Node)
	mentions := test.Mentions
	if message := celrule.Message(test.Rule); message != nil && message.Err == nil {
		mentions = slices.Concat(mentions, celsyntax.Analyze(test.Rule, message).Mentions)
	}
	for _, n := range mentions {
		p.keep(n)
	}
}

// fillEmptied gives a field to each object that has lost all of its own, which would be a fault that the CRD does not have.
func (p part) fillEmptied(root *schema.Node) {
	for _, n := range root.Walk() {
		if !p.nodes[n] || len(n.Children) == 0 || slices.ContainsFunc(n.Children, func(child *schema.Node) bool { return p.nodes[child] }) {
			continue
		}
		p.keep(slices.MinFunc(n.Children, func(a, b *schema.Node) int { return cmp.Compare(len(a.Walk()), len(b.Walk())) }))
	}
}

// keep adds a field, those above it, and all without which they have no valid value.
func (p part) keep(n *schema.Node) {
	if n == nil || p.nodes[n] {
		return
	}
	p.nodes[n] = true
	p.keep(n.Parent)
	p.keep(n.Element())
	for _, key := range n.XListMapKeys {
		if n.Item != nil {
			p.keep(n.Item.Property(key))
		}
	}
	needed := sample.JunctorFields(n)
	if len(needed) > 0 && hasNestedBranches(n) || n.HasDefault() && text.Show(n.Default.Object) != "{}" {
		needed = n.Walk()
	}
	for _, below := range needed {
		p.keep(below)
	}
	least, _ := n.SizeRange()
	for i, child := range n.Children {
		if child.Required() || int64(i) < least {
			p.keep(child)
		}
	}
}

// hasNestedBranches reports whether an allOf, anyOf, oneOf or not may speak of more than the presence of the node's own fields.
func hasNestedBranches(n *schema.Node) bool {
	return !sample.AsksOnlyPresence(n) && slices.ContainsFunc(sample.JunctorFields(n), sample.JunctorsReadValue)
}

// cut returns the schema of a field without what the part leaves out, and without descriptions.
func (p part) cut(n *schema.Node, source any) any {
	original, isMap := source.(map[string]any)
	if !isMap {
		return source
	}
	keywords := maps.Clone(original)
	delete(keywords, "description")
	if n.Item != nil {
		keywords["items"] = p.cut(n.Item, original["items"])
	}
	if n.MapValue != nil {
		keywords["additionalProperties"] = p.cut(n.MapValue, original["additionalProperties"])
	}
	if declared, _ := original["properties"].(map[string]any); len(declared) > 0 {
		properties := map[string]any{}
		for _, child := range n.Children {
			if p.nodes[child] {
				properties[child.Name] = p.cut(child, declared[child.Name])
			}
		}
		setUnlessEmpty(keywords, "properties", properties, len(properties))
	}
	if declared, _ := original[schema.RuleKeyword].([]any); len(declared) > 0 {
		var rules []any
		for _, r := range n.Rules {
			for p.rules[r] && len(rules) < r.Index {
				rules = append(rules, map[string]any{"rule": "true"}) // It holds the place of a rule that is left out.
			}
			if p.rules[r] {
				rules = append(rules, declared[r.Index])
			}
		}
		setUnlessEmpty(keywords, schema.RuleKeyword, rules, len(rules))
	}
	return keywords
}

func setUnlessEmpty(keywords map[string]any, key string, value any, size int) {
	if size == 0 {
		delete(keywords, key)
	} else {
		keywords[key] = value
	}
}
