package crd

import (
	"math"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// The pairs of keywords that limit a size, the lower bound first.
var (
	LengthKeywords     = [2]string{"minLength", "maxLength"}
	ItemsKeywords      = [2]string{"minItems", "maxItems"}
	PropertiesKeywords = [2]string{"minProperties", "maxProperties"}
	SizeKeywords       = [][2]string{LengthKeywords, ItemsKeywords, PropertiesKeywords}
)

// SizeLimit returns the value of one of the SizeKeywords, or nil.
func SizeLimit(limits *schema.ValueValidation, keyword string) *int64 {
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
