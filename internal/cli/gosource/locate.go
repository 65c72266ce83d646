package gosource

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// Locate returns the marker, or else the field or type, from which a place in a CRD's manifest was generated.
// It is nil if the tree has no type for the CRD's kind in that version.
func (t *Tree) Locate(manifest map[string]any, at fieldpath.Pointer) *check.Source {
	return t.LocateFinding(manifest, &check.Finding{At: at})
}

// LocateFinding is Locate for a finding's place. It also knows which field a list of required ones is about.
func (t *Tree) LocateFinding(manifest map[string]any, f *check.Finding) *check.Source {
	t.mu.Lock()
	defer t.mu.Unlock()
	place := patch.PlaceOf(f.At)
	kind := t.kindOf(manifest, place.Version)
	if kind == nil {
		return nil
	}
	if !place.InSchema {
		return locateOnKind(kind, manifest, f.At, place)
	}
	field, keyword := place.Field, place.Keyword()
	if keyword == "required" && len(f.Path) == len(field)+1 {
		field = f.Path
	}
	v := t.resolve(kind, field)
	source := v.nearest.source()
	if v.partial {
		source.ForeignType, source.Inexact = v.foreign, v.foreign == ""
		return source
	}
	markers := t.markersFor(v, keyword)
	if keyword == schema.RuleKeyword {
		markers = markersOfRule(markers, ruleAt(manifest, f.At))
	}
	switch {
	case len(markers) > 0:
		return markers[0].source()
	case keyword != "required":
		source.ForeignType = v.foreign
	}
	return source
}

// HasKind reports whether the tree has a type for the CRD's kind in any version.
func (t *Tree) HasKind(manifest map[string]any) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kindOf(manifest, -1) != nil
}

// kindOf returns the type of one of a CRD's versions. For -1 it prefers the storage version.
func (t *Tree) kindOf(manifest map[string]any, index int) (kind *declaration) {
	listed, _ := fieldpath.Pointer{"spec", "versions"}.Get(manifest)
	versions, _ := listed.([]any)
	key := kindKey{group: textAt(manifest, "spec", "group"), kind: textAt(manifest, "spec", "names", "kind")}
	for i, version := range versions {
		storage, _ := fieldpath.Pointer{"storage"}.Get(version)
		if i == index || index < 0 && (kind == nil || storage == true) {
			key.version = textAt(version, "name")
			if found := t.kind(key); found != nil {
				kind = found
			}
		}
	}
	return kind
}

func textAt(value any, at ...string) string {
	found, _ := fieldpath.Pointer(at).Get(value)
	text, _ := found.(string)
	return text
}

// locateOnKind finds what lies outside the schemas.
func locateOnKind(kind *declaration, manifest map[string]any, at fieldpath.Pointer, place patch.Place) *check.Source {
	rest := place.Rest
	if len(rest) > 1 && (rest[0] == "spec" || rest[0] == "subresources") {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return kind.source()
	}
	name := patch.MarkerNames(rest[0])
	markers := slices.DeleteFunc(slices.Clone(kind.markers), func(m *marker) bool { return !slices.ContainsFunc(name, m.is) })
	// Columns and selectable fields are generated in the order of their markers.
	if len(rest) > 1 {
		listed, _ := at[:len(at)-len(rest)+1].Get(manifest)
		items, _ := listed.([]any)
		if i, err := strconv.Atoi(rest[1]); err == nil && len(items) == len(markers) && i < len(markers) {
			return markers[i].source()
		}
	}
	if len(markers) == 1 {
		return markers[0].source()
	}
	return kind.source()
}

// ruleAt returns the source of the rule that a pointer leads to or into.
func ruleAt(manifest map[string]any, at fieldpath.Pointer) string {
	for end := len(at); end >= 2; end-- {
		if at[end-2] == schema.RuleKeyword {
			return textAt(manifest, at[:end].Key("rule")...)
		}
	}
	return ""
}

// markersOfRule keeps the markers that spell out a rule, or else those from which controller-gen makes such a rule.
func markersOfRule(markers []*marker, rule string) []*marker {
	spelt := slices.DeleteFunc(slices.Clone(markers), func(m *marker) bool { return m.argument("rule").value != rule })
	if len(spelt) > 0 {
		return spelt
	}
	return slices.DeleteFunc(markers, func(m *marker) bool {
		if m.is("k8s:immutable") {
			return rule != "self == oldSelf"
		}
		name, _, _ := strings.Cut(m.text, "=")
		isLeftOut := func(field string) bool { return !strings.Contains(rule, "has(self."+field+")") }
		return !strings.HasSuffix(name, "OneOf") || slices.ContainsFunc(strings.Split(m.value(), ";"), isLeftOut)
	})
}

func (d *declaration) source() *check.Source { return d.file.source(d.file.positions.Offset(d.name)) }

func (m *marker) source() *check.Source { return m.file.source(m.offset - len("+")) }

func (f *file) source(offset int) *check.Source {
	start, next := f.lineAround(offset)
	return &check.Source{
		File: f.name, Line: f.line(f.positions.Pos(offset)), Column: utf8.RuneCountInString(f.content[start:offset]) + 1,
		Excerpt: strings.TrimRight(f.content[start:next], "\r\n"),
	}
}
