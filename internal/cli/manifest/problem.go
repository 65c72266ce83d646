package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Problem is something wrong with the text of a manifest.
type Problem struct {
	Position
	Message, Help string
	// Tolerated is set when kubectl goes on, and so the document was decoded all the same.
	Tolerated bool
}

// fault is a Problem whose place is still relative to its part.
type fault struct {
	line, column  int
	message, help string
	tolerated     bool
}

// faultAt returns a fault at node, or at the start of the part if node is nil.
func faultAt(node *yaml.Node, format string, args ...any) *fault {
	f := &fault{line: 1, message: fmt.Sprintf(format, args...)}
	if node != nil {
		f.line, f.column = node.Line, node.Column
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
