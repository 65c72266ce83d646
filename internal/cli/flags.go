package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
)

// choice is a flag with a fixed set of values.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "string" }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

// choose adds a flag whose default is the first of the allowed values.
func choose[T ~string](command *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	c := choice[T]{value: value}
	for _, one := range allowed {
		c.allowed = append(c.allowed, string(one))
	}
	*value = allowed[0]
	command.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(c.allowed, ", "))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
}

func chooseOutput(command *cobra.Command, format *report.Format, allowed ...report.Format) {
	choose(command, format, "output", "o", "format", allowed...)
}
