package manifest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"
)

// Part is one YAML document or JSON value of a file, not yet parsed.
type Part struct {
	file       *File
	start, end int
	// line is the number of lines before it.
	line   int
	syntax syntax
}

type syntax uint8

const (
	yamlSyntax syntax = iota
	jsonSyntax
	// badSeparator marks a document that starts on the line of its "---", which kubectl refuses.
	badSeparator
)

const separator = "---"

// Each calls visit for every part of the files, from several goroutines and in no fixed order.
func Each(ctx context.Context, files []*File, visit func(Part) error) error {
	return eachFile(ctx, slices.Clone(files), (*File).parts, visit)
}

// Revisit is Each for some of the parts that Each has visited.
func Revisit(ctx context.Context, parts []Part, visit func(Part) error) error {
	byFile := map[*File][]Part{}
	var files []*File
	for _, part := range parts {
		if byFile[part.file] == nil {
			files = append(files, part.file)
		}
		byFile[part.file] = append(byFile[part.file], part)
	}
	return eachFile(ctx, files, func(file *File, _ string) []Part { return byFile[file] }, visit)
}

func eachFile(ctx context.Context, files []*File, parts func(*File, string) []Part, visit func(Part) error) error {
	// The largest go first, so that none is left to run alone at the end.
	slices.SortStableFunc(files, func(a, b *File) int { return cmp.Compare(b.size, a.size) })
	work, workCtx := errgroup.WithContext(ctx)
	work.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for _, file := range files {
		loaded, err := file.load()
		var all []Part
		if err == nil {
			all = parts(file, loaded.text)
		}
		if len(all) > MaxDocuments {
			err = fmt.Errorf("%s has more than the limit of %d documents; split it into several files", file.Name, MaxDocuments)
		}
		if err != nil {
			return cmp.Or(work.Wait(), err)
		}
		for _, part := range all {
			if workCtx.Err() != nil {
				return cmp.Or(work.Wait(), ctx.Err())
			}
			work.Go(func() error {
				defer runtime.KeepAlive(loaded)
				return visit(part)
			})
		}
	}
	return work.Wait()
}

// Position returns the first line of the part.
func (p Part) Position() Position { return p.file.place(Position{File: p.file.Name, Line: p.line + 1}) }

// File returns the part's file.
func (p Part) File() *File { return p.file }

// MayHold reports whether the part could contain word as a value. It is much quicker than decoding.
func (p Part) MayHold(word string) bool {
	text, err := p.text()
	// An escape or a !!binary tag can spell any word. Decoding will report the error.
	return err != nil || strings.Contains(text, word) || strings.Contains(text, `\`) || strings.Contains(text, "binary")
}

func (p Part) text() (string, error) {
	loaded, err := p.file.load()
	if err != nil {
		return "", err
	}
	return loaded.text[p.start:p.end], nil
}

// parts splits text as kubectl does: as a stream of JSON values if it looks like one, else at "---" lines.
// It keeps at most one part more than MaxDocuments.
func (f *File) parts(text string) []Part {
	var parts []Part
	var last Part
	emit := func(start, end int, syntax syntax) {
		if len(parts) <= MaxDocuments && strings.TrimLeft(text[start:end], " \n") != "" {
			last = Part{f, start, end, last.line + strings.Count(text[last.start:start], "\n"), syntax}
			parts = append(parts, last)
		}
	}
	splitYAML(text, splitJSON(text, emit), emit)
	return parts
}

// splitJSON emits the JSON values at the start of text, and returns the offset of what follows them.
func splitJSON(text string, emit func(start, end int, syntax syntax)) (rest int) {
	if start := strings.TrimLeftFunc(text, unicode.IsSpace); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return 0
	}
	for decoder := newJSONDecoder(text); decoder.SkipValue() == nil; {
		end := int(decoder.InputOffset())
		emit(rest, end, jsonSyntax)
		rest = end
	}
	if rest == 0 {
		return 0
	}
	after := strings.TrimLeft(text[rest:], " \t")
	if strings.TrimSpace(after) == "" {
		return len(text)
	}
	return len(text) - len(strings.TrimPrefix(after, "\n"))
}

// splitYAML follows kubectl's YAMLReader, which tells no offsets and drops the document before a bad separator.
func splitYAML(text string, start int, emit func(start, end int, syntax syntax)) {
	kind, at := yamlSyntax, start
	for line := range strings.Lines(text[start:]) {
		if after, found := strings.CutPrefix(line, separator); found {
			after = strings.TrimSpace(after)
			bad := after != "" && after[0] != '#'
			// A separator with nothing before it stays in its document.
			if at > start || bad {
				emit(start, at, kind)
				start, kind = at+len(line), yamlSyntax
			}
			if bad {
				start, kind = at, badSeparator
			}
		}
		at += len(line)
	}
	emit(start, len(text), kind)
}
