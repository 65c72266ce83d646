package gosource

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Change adds, alters or removes one marker.
type Change struct {
	file   *file
	splice patch.Splice
	// subject is equal for two changes at one offset of which only one can be made.
	subject string
}

// File returns the name of the file that is changed.
func (c Change) File() string { return c.file.name }

// ErrNoMarker is the cause of an edit that no change of the author's markers gives.
var ErrNoMarker = errors.New("no marker of yours gives this edit")

// Changes returns the changes of markers after which controller-gen writes a CRD with the edits made. It returns none
// for an edit that the markers already have, as they do before the CRD is generated again.
func (t *Tree) Changes(manifest map[string]any, edits []patch.Edit) (changes []Change, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edited := patch.Apply(manifest, edits...)
	for _, edit := range edits {
		old, _ := edit.At.Get(manifest)
		next, _ := edit.At.Get(edited)
		if reflect.DeepEqual(old, next) {
			continue
		}
		more, err := t.changesAt(manifest, edit.At, old, next)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	return changes, nil
}

func (t *Tree) changesAt(manifest map[string]any, at fieldpath.Pointer, old, next any) ([]Change, error) {
	place := patch.PlaceOf(at)
	kind := t.kindOf(manifest, place.Version)
	switch {
	case kind == nil:
		return nil, ErrNoMarker
	case !place.InSchema && slices.Equal(place.Rest, fieldpath.Pointer{"subresources", "status"}):
		return kind.add(patch.Marker("status", next))
	case !place.InSchema:
		return nil, ErrNoMarker
	}
	v, keyword := t.resolve(kind, place.Field), place.Keyword()
	if v.partial {
		return nil, ErrNoMarker
	}
	markers := t.markersFor(v, keyword)
	switch {
	case keyword == schema.RuleKeyword && len(place.Rest) == 1:
		return v.addRules(markers, old, next)
	case keyword == schema.RuleKeyword && old == nil:
		return nil, nil // The rule is new, and is added as it ends up.
	case keyword == schema.RuleKeyword:
		return changeArgument(markers, at[len(at)-1], old, next)
	case old == nil && len(markers) > 0, next == nil && len(markers) == 0 && v.foreign == "" && isRemovable(keyword):
		return nil, nil
	case old == nil:
		return v.add(keyword, patch.Marker(keyword, next))
	case next == nil && len(markers) == 1:
		return []Change{markers[0].remove()}, nil
	default:
		return changeValue(markers, keyword, old, next)
	}
}

// isRemovable reports whether only a marker can have given the author's own type a keyword.
func isRemovable(keyword string) bool {
	return slices.Contains([]string{"default", "enum", "format", "pattern"}, keyword)
}

func (v *value) addRules(markers []*marker, old, next any) (changes []Change, _ error) {
	before, _ := old.([]any)
	after, _ := next.([]any)
	for _, rule := range after[len(before):] {
		if slices.ContainsFunc(markers, func(m *marker) bool { return m.argument("rule").value == textAt(rule, "rule") }) {
			continue
		}
		added, err := v.add(schema.RuleKeyword, patch.Marker(schema.RuleKeyword, rule))
		if err != nil {
			return nil, err
		}
		changes = append(changes, added...)
	}
	return changes, nil
}

// changeArgument replaces a rule or a messageExpression, and keeps its kind of quotes.
func changeArgument(markers []*marker, name string, old, next any) (changes []Change, _ error) {
	isDone := false
	for _, m := range markers {
		found := m.argument(name)
		isDone = isDone || found.value == next
		if found.value == old {
			changes = append(changes, m.replace(found.start, found.end, patch.Quote(fmt.Sprint(next), m.text[found.start] == '`')))
		}
	}
	if len(changes) == 0 && !isDone {
		return nil, ErrNoMarker
	}
	return changes, nil
}

func changeValue(markers []*marker, keyword string, old, next any) ([]Change, error) {
	_, written, hasValue := strings.Cut(patch.Marker(keyword, next), "=")
	for _, m := range markers {
		if hasValue && next != nil && m.value() == fmt.Sprint(old) {
			return []Change{m.replace(strings.Index(m.text, "=")+len("="), len(m.text), written)}, nil
		}
	}
	if slices.ContainsFunc(markers, func(m *marker) bool { return m.value() == fmt.Sprint(next) }) {
		return nil, nil
	}
	return nil, ErrNoMarker
}

// add puts a marker where it affects the fewest other fields, and controller-gen takes it.
func (v *value) add(keyword, text string) ([]Change, error) {
	isField := len(v.own) > 0 && v.own[0] == v.nearest
	// controller-gen refuses a bound or a pattern on a named type whose kind it has not looked up yet.
	needsKind := keyword == "pattern" || strings.HasPrefix(keyword, "max")
	_, isStruct := v.shape.(*ast.StructType)
	switch {
	case text == "", needsKind && v.foreign != "":
		return nil, ErrNoMarker
	case isField && (!needsKind || v.hasLocalScalarType()):
		return v.nearest.add(text)
	case len(v.own) > 0 && (needsKind || isStruct || v.list == nil) && v.foreign == "":
		return v.own[len(v.own)-1].add(text)
	case v.list != nil && len(v.list.own) > 0:
		return v.list.own[len(v.list.own)-1].add(patch.ForItems(text))
	default:
		return nil, ErrNoMarker
	}
}

// hasLocalScalarType reports whether a field's type is a built-in one, or is named for one in the field's own package.
func (v *value) hasLocalScalarType() bool {
	_, isScalar := v.shape.(*ast.Ident)
	return isScalar && v.file.in == v.nearest.file.in
}

// add puts a marker on the line above a declaration.
func (d *declaration) add(text string) ([]Change, error) {
	if slices.ContainsFunc(d.markers, func(m *marker) bool { return m.text == text }) {
		return nil, nil
	}
	offset := d.file.positions.Offset(d.start)
	start, next := d.file.lineAround(offset)
	indentation := d.file.content[start:offset]
	if strings.TrimSpace(indentation) != "" {
		return nil, ErrNoMarker // A comment above the line would be about what starts it.
	}
	lineEnd := "\n"
	if strings.HasSuffix(d.file.content[:next], "\r\n") {
		lineEnd = "\r\n"
	}
	subject, _, _ := strings.Cut(text, "=")
	if strings.Contains(subject, "XValidation") {
		subject = text
	}
	return []Change{{d.file, patch.Splice{Start: start, End: start, Text: indentation + "// +" + text + lineEnd}, subject}}, nil
}

func (m *marker) replace(start, end int, text string) Change {
	return Change{file: m.file, splice: patch.Splice{Start: m.offset + start, End: m.offset + end, Text: text}}
}

func (m *marker) remove() Change {
	start, next := m.file.lineAround(m.offset)
	return Change{file: m.file, splice: patch.Splice{Start: start, End: next}}
}

// Edited is the content of a file before and after some changes.
type Edited struct{ Before, After string }

// Apply makes changes in the text of their files, by name. Of two that contradict each other, it makes the first.
func Apply(changes []Change) (map[string]Edited, error) {
	type place struct {
		file    *file
		offset  int
		subject string
	}
	made := map[place]bool{}
	splices := map[*file][]patch.Splice{}
	for _, c := range changes {
		if at := (place{c.file, c.splice.Start, c.subject}); !made[at] {
			made[at], splices[c.file] = true, append(splices[c.file], c.splice)
		}
	}
	edited := map[string]Edited{}
	for f, all := range splices {
		after := patch.Spliced(f.content, all)
		if _, err := parser.ParseFile(token.NewFileSet(), f.name, after, parser.SkipObjectResolution); err != nil {
			return nil, fmt.Errorf("the edited text would not be valid: %w", err)
		}
		edited[f.name] = Edited{f.content, after}
	}
	return edited, nil
}
