package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
)

// The keywords of a Violation that are Kubernetes' own.
const (
	RuleKeyword     = "x-kubernetes-validations"
	ListTypeKeyword = "x-kubernetes-list-type"
	EmbeddedKeyword = "x-kubernetes-embedded-resource"
)

// The keywords of a Violation that a write can have although no keyword of the schema is broken.
const (
	MetadataKeyword = "metadata"
	ScaleKeyword    = "scale"
)

// Violation is one constraint that a value breaks.
type Violation struct {
	// Node has the constraint, and At leads to its value from the value that was validated.
	Node *Node
	At   fieldpath.Pointer
	// Keyword is the constraint's name in the schema.
	Keyword string
	// Key is the property that is missing or not allowed, or the path that the API server gives with Err.
	Key string
	// Rule is set for RuleKeyword. Err is then nil if the rule gave false.
	Rule *Rule
	// Err is a rule's failure to run, or what is wrong with metadata, an embedded resource or a scale path.
	// It may quote the value.
	Err error
}

// SortViolations sorts by place and keyword, in place, and returns the violations. One node's rules keep their order.
func SortViolations(violations []Violation) []Violation {
	slices.SortStableFunc(violations, func(a, b Violation) int {
		return cmp.Or(slices.Compare(a.At, b.At), cmp.Compare(a.Keyword, b.Keyword), cmp.Compare(a.Key, b.Key))
	})
	return violations
}

// Field returns the path of the field at fault.
func (v *Violation) Field() string { return v.Steps().String() }

// Steps is Field before it is joined.
func (v *Violation) Steps() fieldpath.Pointer {
	if v.Key != "" && v.Keyword == "required" {
		return v.Node.Steps().Key(v.Key)
	}
	return v.Node.Steps()
}

// Constraint names what is broken, for a finding's cause: a rule's source, or else the keyword.
func (v *Violation) Constraint() string {
	if v.Rule != nil {
		return v.Rule.Text()
	}
	return v.Keyword
}

// Reason ends a sentence whose subject is the value. It quotes the schema and never the value.
func (v *Violation) Reason() string {
	limits := v.Node.Limits
	switch v.Keyword {
	case "type":
		return "is not of type " + v.Node.TypeName()
	case "required":
		return "lacks the required field " + text.Name(v.Key)
	case "additionalProperties":
		return "has a key, and additionalProperties is false"
	case "enum":
		return "is not among the enum's values"
	case "pattern":
		return "does not match the pattern " + limits.Pattern
	case "format":
		return "does not have the format " + limits.Format
	case "minimum":
		return "is below the minimum " + boundText(limits.Minimum, limits.ExclusiveMinimum)
	case "maximum":
		return "is above the maximum " + boundText(limits.Maximum, limits.ExclusiveMaximum)
	case "multipleOf":
		return "is not a multiple of " + text.Show(limits.MultipleOf)
	case ListTypeKeyword:
		return "has duplicate entries"
	case EmbeddedKeyword:
		return "is not a valid embedded resource"
	case MetadataKeyword:
		return "is not valid object metadata"
	case ScaleKeyword:
		return "does not hold what the scale subresource needs at " + v.Key
	case RuleKeyword:
		if v.Err != nil {
			return fmt.Sprintf("makes the rule `%s` fail to run", text.Shorten(v.Rule.Text()))
		}
		return fmt.Sprintf("breaks the rule `%s`", text.Shorten(v.Rule.Text()))
	}
	if limit := SizeLimit(limits, v.Keyword); limit != nil {
		return fmt.Sprintf("breaks %s: %d", v.Keyword, *limit)
	}
	return "does not meet " + v.Keyword
}

func boundText(bound *float64, exclusive bool) string {
	if exclusive {
		return text.Show(bound) + " (exclusive)"
	}
	return text.Show(bound)
}

// TypeName names the node's type in a sentence.
func (n *Node) TypeName() string {
	if n.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(n.Type, "any")
}

// MissingKey returns the field or map key for lack of which a rule failed to run, if that is why.
func (v *Violation) MissingKey() string {
	if v.Rule == nil || v.Err == nil {
		return ""
	}
	key, found := strings.CutPrefix(v.Err.Error(), "no such key: ")
	if !found {
		return ""
	}
	return Unescape(key)
}
