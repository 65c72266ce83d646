package text

import (
	"strings"
	"unicode/utf8"
)

const (
	ellipsis = "..."
	// longestQuote is how many bytes of a rule, pattern or value suit a message.
	longestQuote = 100
)

// Cut returns text if it has at most limit bytes, and otherwise as much of its start as fits with an ellipsis.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if limit < len(ellipsis) {
		return text[:characterStart(text, limit)]
	}
	return text[:characterStart(text, limit-len(ellipsis))] + ellipsis
}

// Shorten cuts text from the input to a length that suits a message.
func Shorten(text string) string { return Cut(text, longestQuote) }

// ShortenAround is Shorten that keeps the bytes from start to end in view, with what fits on both sides of them.
func ShortenAround(text string, start, end int) string {
	if len(text) <= longestQuote || end <= longestQuote-len(ellipsis) {
		return Shorten(text)
	}
	before := max(longestQuote-2*len(ellipsis)-(end-start), 0) / 2
	from := min(start-before, len(text)-longestQuote+len(ellipsis))
	if from <= 0 {
		return Shorten(text)
	}
	from = characterStart(text, from)
	return ellipsis + Cut(text[from:], longestQuote-len(ellipsis)+utf8.UTFMax-1)
}

// ShortenAt is ShortenAround for the first place where text has part. It is Shorten if there is none.
func ShortenAt(text, part string) string {
	start := strings.Index(text, part)
	if start < 0 {
		return Shorten(text)
	}
	return ShortenAround(text, start, start+len(part))
}

// ShortenBoth shortens two texts so that the first place where they differ is in view.
func ShortenBoth(a, b string) (shortA, shortB string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return ShortenAround(a, same, same+1), ShortenAround(b, same, same+1)
}

// characterStart returns the offset of the character that holds a byte.
func characterStart(text string, offset int) int {
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return max(offset, 0)
}
