package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Section is a heading of the release notes.
type Section int8

// The sections, in order.
const (
	Breaking Section = iota
	Changed
	Deprecated
	Added
)

var headings = []string{Breaking: "Breaking", Changed: "Changed", Deprecated: "Deprecated", Added: "Added"}

// Note is one change of an API.
type Note struct {
	Section Section
	// Kind is that of the custom resource.
	Kind string
	Path fieldpath.Pointer
	// Sentence describes the change, and begins with a path if the change is at a field.
	Sentence string
	// EmbeddedType names the Kubernetes type that the field is in, if any, and EmbeddedAt is the field that has that type.
	EmbeddedType string
	EmbeddedAt   fieldpath.Pointer
	// Reason is the baseline's, for a break that is accepted.
	Reason string
}

// within returns the sentence as it reads from below a field.
func (n *Note) within(top fieldpath.Pointer) string {
	if rest, isTop := strings.CutPrefix(n.Sentence, top.String()+" "); isTop {
		return "it " + rest
	}
	return strings.TrimPrefix(n.Sentence, top.String()+".")
}

// entryKey is equal for the notes that make one entry: all below one embedded type, or the same change in several places.
type entryKey struct {
	section                        Section
	embeddedType, sentence, reason string
}

func (n *Note) key() entryKey {
	switch {
	case n.EmbeddedType != "":
		return entryKey{section: n.Section, embeddedType: n.EmbeddedType, reason: n.Reason}
	case len(n.Path) > 1:
		return entryKey{section: n.Section, sentence: n.within(n.Path[:len(n.Path)-1]), reason: n.Reason}
	default:
		return entryKey{section: n.Section, sentence: n.Sentence, reason: n.Reason}
	}
}

// WriteReleaseNotes writes the changes as Markdown. Findings that are no change of the API, such as a file that
// cannot be read, follow them.
func (r *Report) WriteReleaseNotes(to io.Writer, notes []Note, isChange func(*Finding) bool) error {
	slices.SortStableFunc(notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Section, b.Section), cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Path, b.Path), cmp.Compare(a.Sentence, b.Sentence))
	})
	var keys []entryKey
	entries := map[entryKey][]Note{}
	for _, note := range notes {
		key := note.key()
		if entries[key] == nil {
			keys = append(keys, key)
		}
		entries[key] = append(entries[key], note)
	}

	var lines []string
	for i, key := range keys {
		if i == 0 || keys[i-1].section != key.section {
			lines = append(lines, fmt.Sprintf("\n### %s\n\n", headings[key.section]))
		}
		lines = append(lines, entry(entries[key]))
	}
	if len(keys) == 0 {
		lines = append(lines, "\nThe API has not changed.\n")
	}
	others := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return isChange(&f) })
	if len(others) > 0 {
		lines = append(lines, "\n### Other findings\n\n")
	}
	for i := range others {
		lines = append(lines, others[i].markdown())
	}

	out := bufio.NewWriter(to)
	fmt.Fprint(out, "## API changes\n")
	written := 0
	for i, line := range lines {
		written += len(line)
		if written > maxMarkdownBytes {
			fmt.Fprintf(out, "\n%s did not fit.\n", Count(len(lines)-i, "more line"))
			break
		}
		fmt.Fprint(out, line)
	}
	return out.Flush()
}

// mostInAnEntry bounds the changes that one entry spells out.
const mostInAnEntry = 10

func entry(notes []Note) string {
	first := &notes[0]
	var kinds, places, sentences []string
	for i := range notes {
		kinds = append(kinds, notes[i].Kind)
		if first.EmbeddedType != "" {
			places, sentences = append(places, notes[i].EmbeddedAt.String()), append(sentences, notes[i].within(notes[i].EmbeddedAt))
		} else if !slices.Equal(notes[i].Path, first.Path) {
			places = append(places, notes[i].Path.String())
		}
	}
	kinds, places, sentences = distinct(kinds), distinct(places), distinct(sentences)

	sentence := first.Sentence
	switch {
	case first.EmbeddedType != "" && len(notes) > 1:
		if len(sentences) > mostInAnEntry {
			sentences = append(sentences[:mostInAnEntry], "and "+Count(len(sentences)-mostInAnEntry, "more change"))
		}
		sentence = fmt.Sprintf("in the Kubernetes type %s, at %s: %s", first.EmbeddedType, text.List(places), strings.Join(sentences, "; "))
	case first.EmbeddedType == "" && len(places) > 0:
		sentence += "; likewise " + text.List(places)
	}
	if first.Reason != "" {
		sentence += ". Reason: " + first.Reason
	}
	return fmt.Sprintf("- %s: %s\n", prose(text.Printable(text.List(kinds))), prose(text.Printable(sentence)))
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
