package celsyntax

import (
	"fmt"
	"maps"
	"strings"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Canonical writes the expression without what formatting decides: space, quotes, brackets, escaped
// keywords and the names of loop variables.
func (a *Analysis) Canonical() string { return canonical(a.Root(), map[string]string{}) }

// canonical writes each variable as names says.
func canonical(e ast.Expr, names map[string]string) string {
	var w canonicalWriter
	w.write(e, names)
	return w.String()
}

type canonicalWriter struct {
	strings.Builder
	loops int
}

func (w *canonicalWriter) write(e ast.Expr, names map[string]string) {
	switch e.Kind() {
	case ast.IdentKind:
		name, renamed := names[e.AsIdent()]
		if !renamed {
			name = e.AsIdent()
		}
		w.WriteString(name)
	case ast.LiteralKind:
		fmt.Fprintf(w, "%T(%#v)", e.AsLiteral(), e.AsLiteral().Value())
	case ast.SelectKind:
		w.writeCall(fmt.Sprint(e.AsSelect().IsTestOnly(), ".", schema.Unescape(e.AsSelect().FieldName())), Parts(e), names)
	case ast.CallKind:
		w.writeCall(e.AsCall().FunctionName(), Parts(e), names)
	case ast.ListKind:
		w.writeCall(fmt.Sprint("list", e.AsList().OptionalIndices()), Parts(e), names)
	case ast.MapKind:
		var optional []bool
		for _, entry := range e.AsMap().Entries() {
			optional = append(optional, entry.AsMapEntry().IsOptional())
		}
		w.writeCall(fmt.Sprint("map", optional), Parts(e), names)
	case ast.StructKind:
		for _, entry := range e.AsStruct().Fields() {
			field := entry.AsStructField()
			w.writeCall(fmt.Sprint(field.Name(), field.IsOptional()), []ast.Expr{field.Value()}, names)
		}
		w.WriteString(e.AsStruct().TypeName())
	case ast.ComprehensionKind:
		w.writeLoop(e.AsComprehension(), names)
	case ast.UnspecifiedExprKind:
	}
}

func (w *canonicalWriter) writeCall(head string, parts []ast.Expr, names map[string]string) {
	w.WriteString(head + "(")
	for _, part := range parts {
		w.write(part, names)
		w.WriteString(",")
	}
	w.WriteString(")")
}

// writeLoop names the variables by their roles: the first of two is an index or a key, and not an item.
func (w *canonicalWriter) writeLoop(loop ast.ComprehensionExpr, outer map[string]string) {
	w.loops++
	inner := maps.Clone(outer)
	inner[loop.AccuVar()] = fmt.Sprint("$result", w.loops)
	if loop.HasIterVar2() {
		inner[loop.IterVar()], inner[loop.IterVar2()] = fmt.Sprint("$index", w.loops), fmt.Sprint("$value", w.loops)
	} else {
		inner[loop.IterVar()] = fmt.Sprint("$item", w.loops)
	}
	w.writeCall("over", []ast.Expr{loop.IterRange(), loop.AccuInit()}, outer)
	w.writeCall("do", []ast.Expr{loop.LoopStep(), loop.Result()}, inner)
}
