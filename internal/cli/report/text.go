package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Palette says whether to write in colour.
type Palette bool

// Style is a terminal's code for a colour or weight.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
	Blue   Style = "1;34"
	Cyan   Style = "1;36"
)

var severityStyles = map[check.Severity]Style{check.Error: Red, check.Warning: Yellow, check.Note: Cyan}

// Paint returns text in the style, if the palette has colour.
func (p Palette) Paint(style Style, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

func (r *Report) writeText(out *bufio.Writer, palette Palette) {
	listed, folded := r.foldSchemaWarnings()
	if len(r.Clusters) > 0 {
		fmt.Fprint(out, strings.Join(r.heading(), "\n"), "\n\n")
		listed = mostSevereFirst(listed)
	}
	for i := range listed {
		listed[i].writeText(out, palette)
	}
	r.writeByCRD(out, folded)
	fmt.Fprintln(out, palette.Paint(Bold, r.totals()))
	if len(folded) > 0 {
		fmt.Fprintf(out, "Only in the table: %s about schemas; name a CRD, or give --min-severity warning, to read them.\n", Count(len(folded), "warning"))
	}
	for _, remark := range r.remarks() {
		fmt.Fprintln(out, remark)
	}
}

func mostSevereFirst(findings []Finding) []Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}

func (f *Finding) writeText(out *bufio.Writer, palette Palette) {
	style := severityStyles[f.Severity]
	fmt.Fprintln(out, palette.Paint(style, fmt.Sprintf("%s[%s]", f.Severity, f.Check))+palette.Paint(Bold, ": "+text.Printable(f.Message)))

	number := strconv.Itoa(f.Line)
	margin := strings.Repeat(" ", max(len(number), 2))
	if where := joinWords("  ", f.place(), f.subject()); where != "" {
		fmt.Fprintln(out, margin+palette.Paint(Blue, "-->"), where)
	}
	if strings.TrimSpace(f.Excerpt) != "" {
		before, after := window(f.Excerpt, f.Column)
		fmt.Fprintln(out, margin, palette.Paint(Blue, "|"))
		fmt.Fprintln(out, palette.Paint(Blue, margin[len(number):]+number+" |"), text.Printable(before+after))
		if f.Column > 0 {
			fmt.Fprintln(out, margin, palette.Paint(Blue, "|"), strings.Repeat(" ", cells(text.Printable(before)))+palette.Paint(style, "^"))
		}
	}
	for _, d := range f.details() {
		fmt.Fprintln(out, margin, palette.Paint(Blue, "="), palette.Paint(Bold, d.label+":"), d.text)
	}
	fmt.Fprintln(out)
}

// window splits a line at a column, and keeps as much of each side as fits a terminal.
func window(line string, column int) (before, after string) {
	const maxBefore, maxWidth, ellipsis = 56, 110, "..."
	runes := []rune(strings.ReplaceAll(line, "\t", " "))
	at := min(max(column-1, 0), len(runes))
	start := max(at-maxBefore, 0)
	end := min(start+maxWidth, len(runes))
	before, after = string(runes[start:at]), string(runes[at:end])
	if start > 0 {
		before = ellipsis + before
	}
	if end < len(runes) {
		after += ellipsis
	}
	return before, after
}

// cells returns the width of printable text on a terminal.
func cells(text string) (count int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			count += 2
		} else if !unicode.Is(unicode.Mn, r) {
			count++
		}
	}
	return count
}
