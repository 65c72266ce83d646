package manifest

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Problem is something wrong with the text of a manifest.
type Problem struct {
	Position
	// Tag is one word for the kind of problem, and Key the key that it is about, if any. They stay the same
	// when the message is reworded.
	Tag, Key      string
	Message, Help string
	// Tolerated is set when kubectl goes on, and so the document was decoded all the same.
	Tolerated bool
}

// fault is a Problem whose place is still relative to its part.
type fault struct {
	// The place is at, if that is set; else line and column, which are 0 if they are not known.
	at           fieldpath.Pointer
	line, column int

	tag, key      string
	message, help string
	tolerated     bool
}

func newFault(tag, message string) *fault { return &fault{tag: tag, message: message} }

func (f *fault) onLine(line, column int) *fault {
	f.line, f.column = line, column
	return f
}

// below puts steps before the fault's path. The fault may be nil.
func (f *fault) below(steps ...string) *fault {
	if f != nil {
		f.at = slices.Concat(steps, f.at)
	}
	return f
}

func (f *fault) with(help string) *fault {
	f.help = help
	return f
}

func (f *fault) tolerate() *fault {
	f.tolerated = true
	return f
}
