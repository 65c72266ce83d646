package fix

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/patch"
)

// mostPasses bounds the passes over a document. One is enough unless edits touch each other or an alias.
const mostPasses = 64

// rewrite changes as little of a document as it can, so that kubectl reads the values that change makes of its present ones.
// It returns only a text that it has parsed again and found to have those.
func rewrite(text string, extent manifest.Extent, change func(values any) any) (string, error) {
	have, err := extent.Values(text)
	if err != nil {
		return "", err
	}
	want := change(have)
	for range mostPasses {
		if reflect.DeepEqual(have, want) {
			return text, nil
		}
		root, err := extent.Tree(text)
		if err != nil {
			return "", err
		}
		e := editor{layout: newLayout(text, extent.JSON)}
		e.habits = habitsOf(e.layout, root)
		// An edit at an anchor may be all that its aliases need, so they wait until nothing else is left.
		for _, e.expandsAliases = range []bool{false, true} {
			if len(e.splices) == 0 {
				e.reconcile(entry{value: root}, have, want)
			}
		}
		edited := patch.Spliced(text, e.splices)
		if edited == text {
			break
		}
		text = edited
		if have, err = extent.Values(text); err != nil {
			return "", fmt.Errorf("the edited text would not be valid: %w", err)
		}
	}
	return "", errors.New("no edit of the text was found that gives the intended values")
}

// editor collects the splices of one pass over a document.
type editor struct {
	layout
	habits
	expandsAliases bool
	splices        []patch.Splice
}

// entry is a value with its key, which is nil in a list and at the root.
type entry struct {
	key, value *yaml.Node
	inFlow     bool
}

func (e *editor) splice(start, end int, text string) {
	e.splices = append(e.splices, patch.Splice{Start: start, End: end, Text: strings.ReplaceAll(text, "\n", e.newline(start))})
}

func (e *editor) reconcile(at entry, have, want any) {
	if reflect.DeepEqual(have, want) {
		return
	}
	haveMap, _ := have.(map[string]any)
	wantMap, _ := want.(map[string]any)
	haveList, _ := have.([]any)
	wantList, _ := want.([]any)
	switch {
	case at.value.Kind == yaml.AliasNode && !e.expandsAliases:
	case at.value.Kind == yaml.MappingNode && len(haveMap) > 0 && len(wantMap) > 0:
		e.reconcileMap(at, haveMap, wantMap)
	case at.value.Kind == yaml.SequenceNode && len(haveList) > 0 && len(wantList) >= len(haveList):
		e.reconcileList(at.value, haveList, wantList)
	default:
		e.replace(at, want)
	}
}

func (e *editor) reconcileList(list *yaml.Node, have, want []any) {
	for i := range have {
		e.reconcile(entry{value: list.Content[i], inFlow: e.isFlow(list)}, have[i], want[i])
	}
	last := list.Content[len(list.Content)-1]
	for _, item := range want[len(have):] {
		if e.isFlow(list) {
			e.appendInFlow(entry{value: last}, []any{item})
			continue
		}
		dash := strings.LastIndexByte(e.text[:e.start(last)], '-')
		e.insertLines(e.lineEnd(e.end(last)), e.block([]any{item}), e.indentation(dash))
	}
}

func (e *editor) reconcileMap(at entry, have, want map[string]any) {
	entries, names, merges := e.entriesOf(at.value)
	var added, removed []string
	for _, name := range slices.Sorted(maps.Keys(have)) {
		value, isWanted := want[name]
		own, isOwn := entries[name]
		switch {
		case isOwn && isWanted:
			e.reconcile(own, have[name], value)
		case isOwn:
			removed = append(removed, name)
		case e.expandsAliases && !isWanted:
			// A key that is merged in cannot be taken out.
			e.replace(at, want)
			return
		case e.expandsAliases && !reflect.DeepEqual(have[name], value):
			added = append(added, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if _, isThere := have[name]; isThere {
			continue
		}
		if i := slices.IndexFunc(removed, func(old string) bool { return reflect.DeepEqual(have[old], want[name]) }); i >= 0 {
			e.replace(entry{value: entries[removed[i]].key, inFlow: e.isFlow(at.value)}, name)
			removed = slices.Delete(removed, i, i+1)
		} else if !merges || e.expandsAliases {
			added = append(added, name)
		}
	}
	for _, name := range added {
		e.addKey(at.value, names, name, want[name])
	}
	if !e.isFlow(at.value) {
		for _, name := range removed {
			e.removeFromBlock(entries[name])
		}
	} else if len(added) == 0 && len(removed) > 0 {
		// Neighbours share a comma, so the others wait for the next pass.
		e.removeFromFlow(at.value, entries[removed[0]])
	}
}

// entriesOf returns a map's own entries, and their names in order. If it merges others in, it returns no names.
func (e *editor) entriesOf(mapping *yaml.Node) (entries map[string]entry, names []string, merges bool) {
	entries = map[string]entry{}
	for i := 0; i < len(mapping.Content); i += 2 {
		name, isOwn := manifest.KeyOf(mapping.Content[i])
		if isOwn {
			entries[name], names = entry{mapping.Content[i], mapping.Content[i+1], e.isFlow(mapping)}, append(names, name)
		}
		merges = merges || !isOwn
	}
	if merges {
		names = nil
	}
	return entries, names, merges
}

// addKey puts a key last, or in its place if the keys are sorted, as generators sort them.
func (e *editor) addKey(mapping *yaml.Node, names []string, name string, value any) {
	nodes, added := mapping.Content, map[string]any{name: value}
	if e.isFlow(mapping) {
		e.appendInFlow(entry{key: nodes[len(nodes)-2], value: nodes[len(nodes)-1]}, added)
		return
	}
	first := e.start(nodes[0])
	offset := e.lineEnd(e.end(nodes[len(nodes)-1]))
	if position, _ := slices.BinarySearch(names, name); len(names) > 0 && slices.IsSorted(names) {
		if position > 0 {
			offset = e.lineEnd(e.end(nodes[2*position-1]))
		} else if e.startsLine(first) && nodes[0].HeadComment == "" && nodes[0].Line > 1 {
			offset = e.previousLineEnd(first)
		}
	}
	e.insertLines(offset, e.block(added), e.indentation(first))
}

// insertLines adds lines after the one that ends at an offset.
func (e *editor) insertLines(offset int, lines, indentation string) {
	e.splice(offset, offset, indented("\n"+lines, indentation))
}

// appendInFlow adds what a collection of one holds after the last entry of another.
func (e *editor) appendInFlow(last entry, one any) {
	start, end := e.start(last.value), e.end(last.value)
	if last.key != nil {
		start = e.start(last.key)
	}
	switch {
	case !e.startsLine(start):
		e.splice(end, end, ", "+unbracketed(e.inline(one, 0, true)))
	case e.json:
		lines := strings.ReplaceAll(strings.TrimSuffix(unbracketed(e.block(one)), "\n"), "\n"+e.indent, "\n")
		e.splice(end, end, ","+indented(lines, e.indentation(start)))
	default:
		e.splice(end, end, ",\n"+e.indentation(start)+unbracketed(e.inline(one, 0, true)))
	}
}

func (e *editor) removeFromBlock(at entry) {
	start, end := e.start(at.key), e.lineEnd(e.end(at.value))
	if e.startsLine(start) {
		e.splice(e.previousLineEnd(start), end, "")
		return
	}
	// The dash of a list's item stays, and the other keys keep their lines.
	e.splice(len(strings.TrimRight(e.text[:start], " ")), end, "")
}

func (e *editor) removeFromFlow(mapping *yaml.Node, at entry) {
	start, end := e.start(at.key), e.end(at.value)
	if afterComma := e.past(end, upToComma()); afterComma > end {
		end = afterComma
	} else if i := slices.Index(mapping.Content, at.key); i > 0 {
		comma := e.past(e.end(mapping.Content[i-1]), upToComma()) - len(",")
		e.splice(comma, comma+len(","), "")
	}
	rest := e.text[end:e.lineEnd(end)]
	switch trimmed := strings.TrimSpace(rest); {
	case e.startsLine(start) && (trimmed == "" || trimmed[0] == '#'):
		start, end = e.previousLineEnd(start), end+len(rest)
	case e.startsLine(start) || at.key == mapping.Content[0]:
		end += len(rest) - len(strings.TrimLeft(rest, " "))
	default:
		start = len(strings.TrimRight(e.text[:start], " "))
	}
	e.splice(start, end, "")
}

// replace writes a value anew.
func (e *editor) replace(at entry, want any) {
	n := at.value
	start, end := e.contentStart(n), e.end(n)
	wantText, isText := want.(string)
	isBlock := n.Kind != yaml.ScalarNode && n.Kind != yaml.AliasNode && !e.isFlow(n)
	isEmptyOrAlias := len(n.Content) == 0 && n.Anchor == ""
	wantsLines := !at.inFlow && hasEntries(want) && (isBlock || isEmptyOrAlias)
	switch {
	case isText && fitsBlock(n, wantText):
		header := e.lineEnd(start)
		firstWord := len(e.text) - len(strings.TrimLeft(e.text[header:], " \r\n"))
		e.splice(firstWord, end, indented(strings.TrimSpace(wantText), e.indentation(firstWord)))
	case at.key != nil && n.Anchor == "" && (wantsLines || isBlock || start == end):
		name, _ := manifest.KeyOf(at.key)
		written := e.block(map[string]any{name: want})
		if at.inFlow {
			written = unbracketed(e.inline(map[string]any{name: want}, 0, true))
		}
		e.splice(e.start(at.key), end, indented(written, e.indentation(e.start(at.key))))
	case wantsLines:
		e.splice(start, end, indented(e.block(want), e.indentation(start)))
	default:
		e.splice(start, end, e.inline(want, n.Style, at.inFlow))
	}
}

// fitsBlock reports whether a block scalar can hold a text with its header as it is.
func fitsBlock(n *yaml.Node, text string) bool {
	words := strings.TrimSpace(text)
	before, after, _ := strings.Cut(n.Value, strings.TrimSpace(n.Value))
	keepsLines := n.Style&yaml.LiteralStyle != 0 || !strings.Contains(words, "\n")
	return isBlockScalar(n) && n.Value != after && words != "" && text == before+words+after && keepsLines
}

func hasEntries(value any) bool {
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	return len(entries)+len(items) > 0
}
