package manifest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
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
	// The largest go first, so that none is left to run alone at the end.
	files = slices.SortedStableFunc(slices.Values(files), func(a, b *File) int { return cmp.Compare(b.size, a.size) })
	return eachFile(ctx, files, (*File).parts, visit)
}

// Revisit is Each for some of the parts that Each has visited. It takes their files in the order of the input,
// where objects of one kind tend to stand together.
func Revisit(ctx context.Context, parts []Part, visit func(Part) error) error {
	byFile := map[*File][]Part{}
	var files []*File
	for _, part := range parts {
		if byFile[part.file] == nil {
			files = append(files, part.file)
		}
		byFile[part.file] = append(byFile[part.file], part)
	}
	slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.order, b.order) })
	return eachFile(ctx, files, func(file *File, _ string) []Part { return byFile[file] }, visit)
}

func eachFile(ctx context.Context, files []*File, parts func(*File, string) []Part, visit func(Part) error) error {
	pending := queue{files: files, split: parts}
	work, workCtx := errgroup.WithContext(ctx)
	// A goroutine for each part would spend a twentieth of its time on growing its stack.
	for range runtime.GOMAXPROCS(0) + 1 {
		work.Go(func() error {
			for workCtx.Err() == nil {
				part, loaded, err := pending.take()
				if loaded == nil {
					return err
				}
				if err := visit(part); err != nil {
					return err
				}
				runtime.KeepAlive(loaded)
			}
			return ctx.Err()
		})
	}
	return work.Wait()
}

// queue hands out the parts of files, and reads a file when its turn comes.
type queue struct {
	mu    sync.Mutex
	files []*File
	split func(*File, string) []Part
	// parts are what is left of the current file.
	parts  []Part
	loaded *content
}

// take returns the next part, with the content that spares it a second read. That is nil if no part is left.
func (q *queue) take() (Part, *content, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.parts) == 0 {
		if len(q.files) == 0 {
			return Part{}, nil, nil
		}
		if err := q.readNextFile(); err != nil {
			return Part{}, nil, err
		}
	}
	part := q.parts[0]
	q.parts = q.parts[1:]
	return part, q.loaded, nil
}

// readNextFile leaves the queue as it is if it fails, so that every worker meets the same error.
func (q *queue) readNextFile() error {
	file := q.files[0]
	loaded, err := file.load()
	if err != nil {
		return err
	}
	parts := q.split(file, loaded.text)
	if len(parts) > MaxDocuments {
		return fmt.Errorf("%s has more than the limit of %d documents; split it into several files", file.Name, MaxDocuments)
	}
	q.files, q.parts, q.loaded = q.files[1:], parts, loaded
	return nil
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
