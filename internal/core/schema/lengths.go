package schema

import (
	"math"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// The pairs of keywords that limit a size, the lower bound first.
var (
	LengthKeywords     = [2]string{"minLength", "maxLength"}
	ItemsKeywords      = [2]string{"minItems", "maxItems"}
	PropertiesKeywords = [2]string{"minProperties", "maxProperties"}
	SizeKeywords       = [][2]string{LengthKeywords, ItemsKeywords, PropertiesKeywords}
)

// SizeLimit returns the value of one of the SizeKeywords, or nil.
func SizeLimit(limits *structuralschema.ValueValidation, keyword string) *int64 {
	switch keyword {
	case "minLength":
		return limits.MinLength
	case "maxLength":
		return limits.MaxLength
	case "minItems":
		return limits.MinItems
	case "maxItems":
		return limits.MaxItems
	case "minProperties":
		return limits.MinProperties
	case "maxProperties":
		return limits.MaxProperties
	default:
		return nil
	}
}

// Unlimited is the greatest length where a schema sets none.
const Unlimited int64 = math.MaxInt64

// SizeRange returns the least and the greatest length of a string, list or object of n, allOf included.
func (n *Node) SizeRange() (least, most int64) {
	keywords, most := n.Sized(), Unlimited
	for _, limits := range n.Conjuncts() {
		if limit := SizeLimit(limits, keywords[0]); limit != nil {
			least = max(least, *limit)
		}
		if limit := SizeLimit(limits, keywords[1]); limit != nil {
			most = min(most, *limit)
		}
	}
	return least, most
}

// Sized returns the pair of SizeKeywords that applies to the node's type.
func (n *Node) Sized() [2]string {
	switch n.Type {
	case "array":
		return ItemsKeywords
	case "object":
		return PropertiesKeywords
	default:
		return LengthKeywords
	}
}

// Bounds supposes other values of maxItems, maxProperties or maxLength for some nodes.
type Bounds map[*Node]int64

// Bound returns the keyword that limits the node's size for the cost estimate, and its value if it is set.
// The keyword is empty for a node whose size the estimate does not take from the schema.
func (n *Node) Bound() (keyword string, limit *int64) {
	switch {
	case n.Type == "array":
		return "maxItems", n.Limits.MaxItems
	case n.Type == "object" && n.AdditionalProperties != nil:
		return "maxProperties", n.Limits.MaxProperties
	case n.XIntOrString, n.Type == "string" && !slices.Contains([]string{"date", "date-time", "duration"}, n.Limits.Format):
		return "maxLength", n.Limits.MaxLength
	default:
		return "", nil
	}
}
