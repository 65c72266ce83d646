package gosource

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type goPackage struct {
	name string
	// group and version are those of the API in the package, if it holds one.
	group, version string
	types          map[string]*declaration
}

type file struct {
	name, content string
	syntax        *ast.File
	positions     *token.File
	in            *goPackage
}

// declaration is a named type or a field of a struct.
type declaration struct {
	file *file
	// start is where the declaration begins, below its comments, and name where it is best pointed at.
	start, name token.Pos
	typ         ast.Expr
	markers     []*marker
}

// filesIn yields the name and content of each file of a package.
func (t *Tree) filesIn(folder string) iter.Seq2[string, string] {
	return func(yield func(name, content string) bool) {
		entries, err := os.ReadDir(folder)
		t.err = cmp.Or(t.err, err)
		for _, entry := range entries {
			if !isTypesFile(entry) {
				continue
			}
			name := filepath.Join(folder, entry.Name())
			content, err := os.ReadFile(name)
			t.err = cmp.Or(t.err, err)
			if err == nil && !yield(name, string(content)) {
				return
			}
		}
	}
}

func (t *Tree) load(folder string) *goPackage {
	if p := t.packages[folder]; p != nil {
		return p
	}
	p := &goPackage{types: map[string]*declaration{}}
	t.packages[folder] = p
	for name, content := range t.filesIn(folder) {
		fileSet := token.NewFileSet()
		syntax, err := parser.ParseFile(fileSet, name, content, parser.ParseComments|parser.SkipObjectResolution)
		t.err = cmp.Or(t.err, err)
		// A program beside the package is a generator that builds leave out.
		if err == nil && syntax.Name.Name != "main" {
			p.add(&file{name: name, content: content, syntax: syntax, positions: fileSet.File(syntax.Package), in: p})
		}
	}
	p.version = cmp.Or(p.version, p.name)
	return p
}

func (p *goPackage) add(f *file) {
	p.name = f.syntax.Name.Name
	for _, m := range f.markersIn(f.syntax.Comments) {
		if m.is("groupName") {
			p.group = m.value()
		} else if m.is("versionName") {
			p.version = m.value()
		}
	}
	previousEnd := f.syntax.Name.End()
	for _, each := range f.syntax.Decls {
		if group, ok := each.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			p.addTypes(f, group, previousEnd)
		}
		previousEnd = each.End()
	}
}

func (p *goPackage) addTypes(f *file, group *ast.GenDecl, previousEnd token.Pos) {
	if group.Lparen.IsValid() {
		previousEnd = group.Lparen
	}
	for _, each := range group.Specs {
		spec := each.(*ast.TypeSpec)
		start, doc := group.Pos(), group.Doc
		if group.Lparen.IsValid() {
			start, doc = spec.Pos(), spec.Doc
		}
		p.types[spec.Name.Name] = &declaration{file: f, start: start, name: spec.Pos(), typ: spec.Type, markers: f.markersAbove(start, doc, previousEnd)}
		previousEnd = spec.End()
	}
}

// markersAbove returns the markers that controller-gen gives a declaration: those in its doc comment, and in the comment before that.
func (f *file) markersAbove(start token.Pos, doc *ast.CommentGroup, previousEnd token.Pos) []*marker {
	comments := f.syntax.Comments
	end, _ := slices.BinarySearchFunc(comments, start, func(group *ast.CommentGroup, at token.Pos) int { return cmp.Compare(group.Pos(), at) })
	first := end
	if doc != nil {
		first--
	}
	if first > 0 && f.line(comments[first-1].Pos()) > f.line(previousEnd) {
		first--
	}
	return f.markersIn(comments[first:end])
}

func (f *file) markersIn(groups []*ast.CommentGroup) (markers []*marker) {
	for _, group := range groups {
		for _, comment := range group.List {
			afterSlashes, isLine := strings.CutPrefix(comment.Text, "//")
			text, isMarker := strings.CutPrefix(strings.TrimSpace(afterSlashes), "+")
			if isLine && isMarker {
				offset := f.positions.Offset(comment.Pos()) + strings.Index(comment.Text, "+") + len("+")
				markers = append(markers, &marker{file: f, offset: offset, text: text})
			}
		}
	}
	return markers
}

// line ignores //line directives.
func (f *file) line(at token.Pos) int { return f.positions.PositionFor(at, false).Line }

// lineAround returns the offsets of the start of a line, and of the start of the next.
func (f *file) lineAround(offset int) (start, next int) {
	start = strings.LastIndexByte(f.content[:offset], '\n') + 1
	length := strings.IndexByte(f.content[offset:], '\n')
	if length < 0 {
		return start, len(f.content)
	}
	return start, offset + length + 1
}
