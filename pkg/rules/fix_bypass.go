package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// keeper is a rule that keeps a field, once it is set, from being removed.
type keeper struct {
	// holder is the field that gets the rule: the nearest above that cannot be removed along with it.
	holder        *schema.Node
	rule, message string
	// letsZeroGo is set if the field may be removed while it holds its zero value, as a Go client does under omitempty.
	letsZeroGo bool
}

func keeperOf(field *schema.Node) keeper {
	k := keeper{holder: field.Parent, message: field.Name + " cannot be removed once it is set"}
	onlySpecIsOptional := true
	for n := field.Parent; n.Step == schema.Property; n = n.Parent {
		if n.Optional() {
			k.holder = n.Parent
			onlySpecIsOptional = onlySpecIsOptional && n.Field() == "spec"
		}
	}
	was, wasThere := readOf("oldSelf", k.holder, field)
	is, isThere := readOf("self", k.holder, field)
	zero, isOmitted := omittedValue(field)
	if zero == false && isOmitted && onlySpecIsOptional {
		// Nothing else can be said of a flag that is left out, so setting it later is a change too.
		k.rule = fmt.Sprintf("(%s && %s) == (%s && %s)", strings.Join(isThere, " && "), is, strings.Join(wasThere, " && "), was)
		k.message = field.Name + " is immutable"
		return k
	}
	var allowed []string
	for _, test := range wasThere {
		allowed = append(allowed, negated(test))
	}
	if k.letsZeroGo = isOmitted; k.letsZeroGo {
		allowed = append(allowed, was+" == "+zeroLiteral(field))
	}
	k.rule = strings.Join(append(allowed, strings.Join(isThere, " && ")), " || ")
	return k
}

// readOf returns how a rule on holder reads a field, and the tests that must pass first.
func readOf(variable string, holder, field *schema.Node) (read string, tests []string) {
	read = variable
	for _, n := range field.PathFrom(holder) {
		read += "." + n.Identifier()
		if n.Optional() {
			tests = append(tests, "has("+read+")")
		}
	}
	return read, tests
}

// omittedValue returns the valid value of a field that a Go client may leave out when it writes an object back.
func omittedValue(n *schema.Node) (zero any, found bool) {
	zeros := map[string]any{"string": "", "integer": int64(0), "number": int64(0), "boolean": false, "array": []any{}, "object": map[string]any{}}
	zero = zeros[n.Type]
	return zero, n.Optional() && zeroLiteral(n) != "" && len(n.Violations(zero)) == 0
}

// goesOnPurpose reports whether a field's keeper is in place, and lets it be removed while it has this value.
func goesOnPurpose(field *schema.Node, value any) bool {
	if zero, isOmitted := omittedValue(field); !isOmitted || !jsonvalue.Equal(value, zero) {
		return false
	}
	k := keeperOf(field)
	return k.letsZeroGo && slices.ContainsFunc(k.holder.Rules, func(r *schema.Rule) bool { return r.Text() == k.rule })
}

// protectedField returns the field of a rule if it lies in the one that can be removed, and otherwise that one.
func protectedField(removable *schema.Node, r *schema.Rule) *schema.Node {
	isElement := func(n *schema.Node) bool { return n.Step != schema.Property }
	if r.Node.Within(removable) && !slices.ContainsFunc(r.Node.PathFrom(removable), isElement) {
		return r.Node
	}
	return removable
}

func (k keeper) description() string {
	return "on " + k.holder.Label() + " add the rule `" + k.rule + "`"
}

func proposeKeeper(f pass.Fault) []patch.Proposal {
	r := f.Rule()
	field := protectedField(f.Node, r)
	k := keeperOf(field)
	proposal := patch.Proposal{
		Description: k.description(),
		Edits: []patch.Edit{{
			Op: patch.Append, At: f.In.NodeAt(k.holder).Key(schema.RuleKeyword), Value: map[string]any{"rule": k.rule, "message": k.message},
		}},
		Otherwise: "make " + f.Node.Label() + " required",
	}
	// The marker makes self == oldSelf, and a rule on the parent that does not escape the name or allow for a zero value.
	isPlain := r.Node == field && (r.Text() == "self == oldSelf" || r.Text() == "oldSelf == self")
	if isPlain && field.Optional() && field.Identifier() == field.Name && field.Type != "boolean" {
		proposal.Hint = "in Go, +k8s:immutable on the field also forbids its removal"
		if k.letsZeroGo {
			proposal.Hint += ", which is right for a pointer"
		}
	}
	return []patch.Proposal{proposal}
}
