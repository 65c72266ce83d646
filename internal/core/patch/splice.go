package patch

import (
	"cmp"
	"slices"
	"strings"
)

// Splice replaces the bytes of a text from Start up to End.
type Splice struct {
	Start, End int
	Text       string
}

// Spliced returns a text with the splices made. Insertions at one offset keep their order. Of two splices that overlap,
// only the first is made.
func Spliced(text string, splices []Splice) string {
	var out strings.Builder
	done := 0
	byPlace := func(a, b Splice) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) }
	for _, splice := range slices.SortedStableFunc(slices.Values(splices), byPlace) {
		if splice.Start >= done {
			out.WriteString(text[done:splice.Start] + splice.Text)
			done = splice.End
		}
	}
	return out.String() + text[done:]
}
