package gosource

import (
	"go/ast"
	"go/types"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/patch"
)

// value is what Go declares about one field of a custom resource, or about the items or values of one.
type value struct {
	// nearest is the field that holds the value, or the kind's type.
	nearest *declaration
	// own are the value's field, if it is one, and then the named types on the way to its shape.
	own []*declaration
	// list is set for the items of a list.
	list *value
	// shape is a struct, list, map or built-in type, written in the file. It is nil for a type that is not the author's.
	shape ast.Expr
	file  *file
	// foreign names that type.
	foreign string
	// partial is set if the path leads on below this value, to a field that the author's types do not have.
	partial bool
}

// mostIndirections ends the way through types that are defined by each other.
const mostIndirections = 32

// resolve follows a field's path from the type of its kind, as far as the author's types lead.
func (t *Tree) resolve(kind *declaration, field fieldpath.Pointer) *value {
	v := t.valueOf(kind)
	for _, step := range field {
		next := t.step(v, step)
		if next == nil {
			v.partial = true
			break
		}
		v = next
		if v.partial {
			break
		}
	}
	return v
}

func (t *Tree) valueOf(d *declaration) *value {
	return t.withShape(&value{nearest: d, own: []*declaration{d}}, d.file, d.typ)
}

// withShape completes a value from its type.
func (t *Tree) withShape(v *value, f *file, typ ast.Expr) *value {
	for range mostIndirections {
		var named *declaration
		switch expr := typ.(type) {
		case *ast.StarExpr:
			typ = expr.X
			continue
		case *ast.ParenExpr:
			typ = expr.X
			continue
		case *ast.Ident:
			named = f.in.types[expr.Name]
		case *ast.SelectorExpr:
			importPath, imported := t.imported(f, types.ExprString(expr.X))
			if imported == nil || imported.types[expr.Sel.Name] == nil {
				v.foreign = importPath + "." + expr.Sel.Name
				return v
			}
			named = imported.types[expr.Sel.Name]
		}
		if named == nil {
			v.shape, v.file = typ, f
			break
		}
		v.own, f, typ = append(v.own, named), named.file, named.typ
	}
	return v
}

// imported returns the package that a file knows by a name. It is nil if it is not the author's.
func (t *Tree) imported(f *file, name string) (importPath string, _ *goPackage) {
	var unnamed []string
	for _, spec := range f.syntax.Imports {
		importPath, _ = strconv.Unquote(spec.Path.Value)
		if spec.Name != nil && spec.Name.Name == name || spec.Name == nil && path.Base(importPath) == name {
			if folder := t.folderOf(importPath); folder != "" {
				return importPath, t.load(folder)
			}
			return importPath, nil
		}
		if spec.Name == nil {
			unnamed = append(unnamed, importPath)
		}
	}
	// A package's name need not be that of its folder.
	for _, importPath := range unnamed {
		if folder := t.folderOf(importPath); folder != "" && t.load(folder).name == name {
			return importPath, t.load(folder)
		}
	}
	return name, nil
}

func (t *Tree) step(v *value, step string) *value {
	switch shape := v.shape.(type) {
	case *ast.ArrayType:
		return t.withShape(&value{nearest: v.nearest, list: v}, v.file, shape.Elt)
	case *ast.MapType:
		return t.withShape(&value{nearest: v.nearest}, v.file, shape.Value)
	}
	if step == patch.Element {
		return nil
	}
	var foreign *value
	for _, holder := range t.withInlined(v) {
		for _, f := range fieldsOf(holder) {
			if f.key == step {
				return t.valueOf(f.declaration)
			}
		}
		// What the author's structs lack is in a struct that they inline. TypeMeta has only two fields.
		isTypeMeta := strings.HasSuffix(holder.foreign, ".TypeMeta")
		if foreign == nil && holder.foreign != "" && isTypeMeta == (step == "apiVersion" || step == "kind") {
			foreign = holder
		}
	}
	if foreign != nil {
		foreign.partial = true
	}
	return foreign
}

// withInlined returns a value and, if it is a struct, those that it inlines, the nearest first.
func (t *Tree) withInlined(v *value) []*value {
	all := []*value{v}
	for i := 0; i < len(all); i++ {
		for _, f := range fieldsOf(all[i]) {
			if f.key != "" {
				continue
			}
			inlined := t.valueOf(f.declaration)
			seen := slices.ContainsFunc(all, func(other *value) bool { return other.shape != nil && other.shape == inlined.shape })
			if !seen {
				all = append(all, inlined)
			}
		}
	}
	return all
}

type structField struct {
	*declaration
	// key is the field's name in JSON. It is empty for one that is inlined.
	key string
}

func fieldsOf(v *value) (fields []structField) {
	shape, isStruct := v.shape.(*ast.StructType)
	if !isStruct {
		return nil
	}
	previousEnd := shape.Fields.Opening
	for _, field := range shape.Fields.List {
		if key, isWritten := jsonKey(field); isWritten {
			markers := v.file.markersAbove(field.Pos(), field.Doc, previousEnd)
			fields = append(fields, structField{&declaration{file: v.file, start: field.Pos(), name: field.Pos(), typ: field.Type, markers: markers}, key})
		}
		previousEnd = field.End()
	}
	return fields
}

func jsonKey(field *ast.Field) (key string, isWritten bool) {
	var tag string
	if field.Tag != nil {
		tags, _ := strconv.Unquote(field.Tag.Value)
		tag = reflect.StructTag(tags).Get("json")
	}
	key, options, _ := strings.Cut(tag, ",")
	switch {
	case tag == "-":
		return "", false
	case slices.Contains(strings.Split(options, ","), "inline"):
		return "", true
	case key == "" && len(field.Names) > 0:
		return field.Names[0].Name, true
	default:
		return key, true
	}
}

// markersFor returns the markers that give a value a keyword, the nearest first.
func (t *Tree) markersFor(v *value, keyword string) (found []*marker) {
	names := patch.MarkerNames(keyword)
	collect := func(declarations []*declaration, name string) {
		for _, d := range declarations {
			for _, m := range d.markers {
				if m.is(name) {
					found = append(found, m)
				}
			}
		}
	}
	for _, name := range names {
		if forItems := patch.ForItems(name); v.list != nil && forItems != name {
			collect(v.list.own, forItems)
		}
		for _, each := range t.withInlined(v) {
			collect(each.own, name)
		}
	}
	return found
}
