package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/crdguard/crdguard/internal/core/text"
)

// maxMarkdownBytes leaves room for the closing lines within the 65,536 characters of a GitHub comment.
const maxMarkdownBytes = 55_000

// writeMarkdown writes a pull request comment, with the most severe findings first.
func (r *Report) writeMarkdown(out *bufio.Writer) {
	verdict := "passed"
	if len(r.Incomplete) > 0 {
		verdict = "could not finish"
	} else if r.Failed() {
		verdict = "failed"
	}
	fmt.Fprintf(out, "### crdguard %s\n\n", verdict)
	for _, line := range r.heading() {
		fmt.Fprintf(out, "%s\n\n", prose(line))
	}
	fmt.Fprintln(out, r.totals())

	findings := mostSevereFirst(r.Findings)
	written := 0
	for i := range findings {
		item := findings[i].markdown()
		if written += len(item); written > maxMarkdownBytes {
			fmt.Fprintf(out, "\n%s did not fit in this comment.\n", Count(len(findings)-i, "more finding"))
			break
		}
		fmt.Fprint(out, "\n", item)
	}
	for _, remark := range r.remarks() {
		fmt.Fprintf(out, "\n%s\n", prose(remark))
	}
}

func (f *Finding) markdown() string {
	var item strings.Builder
	fmt.Fprintf(&item, "- **%s** %s: %s\n", f.Severity, code(f.Check), prose(text.Printable(f.Message)))
	if where := joinWords(" in ", code(f.subject()), code(f.place())); where != "" {
		fmt.Fprintf(&item, "  - at %s\n", where)
	}
	for _, d := range f.details() {
		render := prose
		if d.label == "witness" {
			render = code
		}
		fmt.Fprintf(&item, "  - %s: %s\n", d.label, render(d.text))
	}
	return item.String()
}

// code returns printable text as a code span, within which nothing has a meaning.
func code(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	longest := 0
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

// prose keeps the code spans of printable text, and puts each other word that is not plain in one as well.
// Backslashes would stop markup, but not the links that GitHub makes of mentions, addresses and numbers.
func prose(text string) string {
	var words []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeft(text, " ") {
		const trailers = ".,;:)"
		word, rest, _ := strings.Cut(text, " ")
		if inner, after, closed := strings.Cut(text[1:], "`"); text[0] == '`' && closed {
			if trailer, rest, _ := strings.Cut(after, " "); strings.Trim(trailer, trailers) == "" {
				words, text = append(words, code(inner)+trailer), rest
				continue
			}
		}
		core := strings.TrimRight(word, trailers)
		if strings.ContainsFunc(core, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(`-'"%,(`, r) }) {
			word = code(core) + word[len(core):]
		}
		words, text = append(words, word), rest
	}
	return strings.Join(words, " ")
}
