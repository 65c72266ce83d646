package rules

import (
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// proposeBounds offers the bounds that fit the budgets and then, in case an object within those exceeds the limits at
// run time, bounds that fit these too.
func proposeBounds(f pass.Fault) (proposals []patch.Proposal) {
	all := termsFor(f.Pass, f.In)
	terms := all
	if f.Cause != text.Show([]string{"schema"}) {
		byPlace := pass.Memo(f.Pass, f.In.Root(), func() map[termPlace][]*term { return indexByPlace(all) })
		terms = byPlace[termPlace{f.Rule(), f.At[len(f.At)-1]}]
	}
	budgets := f.Pass.Budgets
	atRunTime := check.Budgets{Rule: min(budgets.Rule, celrule.CallCostLimit), Schema: min(budgets.Schema, celrule.RequestCostLimit)}
	for _, each := range []check.Budgets{budgets, atRunTime} {
		advice := pass.Memo(f.Pass, adviceKey{f.In.Root(), each}, func() *Advice { return advise(f.In, all, each) })
		if proposal := advice.proposalFor(terms); len(proposal.Edits) > 0 {
			proposals = append(proposals, proposal)
		}
	}
	return proposals
}

type termPlace struct {
	rule *schema.Rule
	key  string
}

func indexByPlace(terms []*term) map[termPlace][]*term {
	index := map[termPlace][]*term{}
	for _, t := range terms {
		index[termPlace{t.rule, t.key}] = []*term{t}
	}
	return index
}

type adviceKey struct {
	root    *schema.Node
	budgets check.Budgets
}

// proposalFor holds those of the bounds that the cost of some terms depends on.
func (a *Advice) proposalFor(terms []*term) patch.Proposal {
	var edits []patch.Edit
	var bounds, markers []string
	for _, bound := range a.boundsFor(terms) {
		edits = append(edits, patch.Edit{At: bound.At.Key(bound.Keyword), Value: bound.Value})
		bounds, markers = append(bounds, bound.String()), append(markers, bound.Marker)
	}
	return patch.Proposal{
		Description: "set " + strings.Join(bounds, ", "),
		Edits:       edits,
		Hint:        strings.Join(markers, ", ") + "; the cost is then " + text.Thousands(sum(terms, a.bounds)),
		Otherwise:   "simplify the rule",
	}
}
