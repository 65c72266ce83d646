package manifest

import (
	"fmt"
	"strings"
)

// The limits on input. An API server takes no request above 3 MiB, so only a List comes near those of a document.
const (
	// MaxFileBytes limits one file, or standard input.
	MaxFileBytes = 256 << 20
	// MaxDocuments limits the documents in one file.
	MaxDocuments = 500_000
	// MaxDocumentBytes limits one YAML document or JSON value.
	MaxDocumentBytes = 64 << 20
	// MaxEntries limits the lines, commas, opening brackets and list dashes of one document, and with them its values.
	MaxEntries = 2_000_000
	// MaxFlowEntries limits the commas and opening brackets among them, each of which can stand for a whole map.
	MaxFlowEntries = 1_000_000
	// MaxDepth limits how deeply maps and lists nest.
	MaxDepth = 256
	// MaxAliasValues limits the values that a document's aliases expand to.
	MaxAliasValues = 400_000
	// MaxAliasBytes limits the text that a document's aliases expand to.
	MaxAliasBytes = 16 << 20
)

func tooDeep() *fault {
	return newFault("limit", fmt.Sprintf("the document is nested deeper than the limit of %d levels", MaxDepth))
}

// oversized refuses a document before any memory is spent on parsing it.
func oversized(text string) *fault {
	past := func(format string, limit int) *fault {
		return newFault("limit", fmt.Sprintf(format, limit)).with("split it into several documents")
	}
	if len(text) > MaxDocumentBytes {
		return past("the document is larger than the limit of %d MiB", MaxDocumentBytes>>20)
	}
	if len(text) <= MaxFlowEntries {
		return nil
	}
	flow := countAll(text, ",", "[", "{")
	if flow > MaxFlowEntries {
		return past("the document has more than the limit of %d commas and opening brackets", MaxFlowEntries)
	}
	if flow+countAll(text, "\n", "- ", "? ") > MaxEntries {
		return past("the document has more than the limit of %d lines and list items", MaxEntries)
	}
	return nil
}

func countAll(text string, marks ...string) (count int) {
	for _, mark := range marks {
		count += strings.Count(text, mark)
	}
	return count
}
