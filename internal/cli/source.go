package cli

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/cli/gosource"
)

// WithSource adds the flag of a command that can point at Go types, --source.
func (s *Session) WithSource() *Session {
	s.command.Flags().StringVar(&s.source, "source", "", "point at the Go types in this `folder`, and not at the CRDs generated from them")
	return s
}

// openSource returns nil if --source is not given.
func (s *Session) openSource() (tree *gosource.Tree, err error) {
	if s.source == "" {
		return nil, nil
	}
	if tree, err = gosource.Open(s.source); err != nil {
		return nil, fmt.Errorf("--source: %w", err)
	}
	return tree, nil
}
