package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// WarnPercent is the share of a budget from which a cost is near it.
const WarnPercent = 80

// comfortable is the highest cost that is not near a budget.
func comfortable(budget uint64) uint64 {
	return budget/100*WarnPercent + (budget%100*WarnPercent+99)/100 - 1
}

// Advice is a set of bounds for one schema, checked by estimating again.
type Advice struct {
	Bounds []Bound `json:"bounds"`
	// Total is the schema's cost with the bounds.
	Total uint64 `json:"total"`
	// Fits is false if some rule, or the schema, stays over its budget whatever the bounds.
	Fits bool `json:"fits"`

	bounds schema.Bounds
	// indexOf has each field's place in Bounds.
	indexOf map[*schema.Node]int
}

// boundsFor returns those of the bounds that the cost of some terms depends on.
func (a *Advice) boundsFor(terms []*term) (bounds []Bound) {
	var indexes []int
	for n := range byDriver(terms) {
		if i, isBounded := a.indexOf[n]; isBounded {
			indexes = append(indexes, i)
		}
	}
	slices.Sort(indexes)
	for _, i := range indexes {
		bounds = append(bounds, a.Bounds[i])
	}
	return bounds
}

// Bound is one keyword to set.
type Bound struct {
	Field   string `json:"field"`
	Keyword string `json:"keyword"`
	Value   int64  `json:"value"`
	// Current is the bound that the field has, if any.
	Current *int64 `json:"current,omitempty"`
	// Marker sets the bound with controller-gen. For a map's values it goes on their named type.
	Marker string `json:"marker"`
	// At is the field's schema in the manifest.
	At fieldpath.Pointer `json:"-"`

	node *schema.Node
}

func (b Bound) String() string { return fmt.Sprintf("%s: %d on %s", b.Keyword, b.Value, b.Field) }

// level is one size for lists and maps, and one for strings.
type level struct{ items, length int64 }

// levels runs from roomy to tight, through the sizes that APIs commonly choose.
var levels = []level{
	{1024, 32768}, {1024, 4096}, {512, 2048}, {256, 1024}, {128, 1024}, {128, 512}, {100, 253}, {64, 253}, {32, 253},
	{16, 253}, {16, 128}, {8, 128}, {8, 63}, {4, 63}, {4, 32}, {2, 16}, {1, 8}, {1, 1},
}

// roomyLevels is how many of the levels are tried on unbounded fields alone, before a bound that the author chose is lowered.
const roomyLevels = 13

// advise finds bounds for each rule and then for the sum. A bound can raise another rule's count of runs,
// which was capped by the size of a request, so it goes round until nothing changes.
func advise(v *schema.Version, terms []*term, budgets check.Budgets) *Advice {
	f := fitter{bounds: schema.Bounds{}, floors: map[*schema.Node]int64{}}
	const mostRounds = 6
	for range mostRounds {
		before := maps.Clone(f.bounds)
		for _, t := range terms {
			f.fit([]*term{t}, budgets.Rule)
		}
		f.fit(terms, budgets.Schema)
		if maps.Equal(before, f.bounds) {
			break
		}
	}
	advice := &Advice{Total: sum(terms, f.bounds), bounds: f.bounds, indexOf: map[*schema.Node]int{}}
	advice.Fits = advice.Total <= budgets.Schema && !slices.ContainsFunc(terms, func(t *term) bool { return t.totalWith(f.bounds) > budgets.Rule })
	for n, value := range f.bounds {
		keyword, current := n.Bound()
		advice.Bounds = append(advice.Bounds, Bound{n.Field(), keyword, value, current, marker(n, keyword, value), v.NodeAt(n), n})
	}
	slices.SortFunc(advice.Bounds, func(a, b Bound) int { return cmp.Compare(a.Field, b.Field) })
	for i, bound := range advice.Bounds {
		advice.indexOf[bound.node] = i
	}
	return advice
}

func marker(n *schema.Node, keyword string, value int64) string {
	scope := ""
	if n.Step == schema.Item && n.Type != "object" {
		scope = "items:"
	}
	return fmt.Sprintf("+kubebuilder:validation:%s%s=%d", scope, strings.ToUpper(keyword[:1])+keyword[1:], value)
}

// fitter collects the bounds that bring a schema within its budgets.
type fitter struct {
	bounds schema.Bounds
	floors map[*schema.Node]int64
}

// fit adds the roomiest bounds with which the terms are comfortable together, or else within the budget.
func (f *fitter) fit(terms []*term, budget uint64) {
	if sum(terms, f.bounds) <= comfortable(budget) {
		return
	}
	// The limit of one call at run time is lower than a rule's budget. Stay below it too, where that is easy.
	if len(terms) == 1 {
		reached := f.reach(terms, min(comfortable(budget), celrule.CallCostLimit), levels[:roomyLevels], keepDeclared)
		if reached {
			return
		}
	}
	for _, target := range []uint64{comfortable(budget), budget} {
		reached := sum(terms, f.bounds) <= target ||
			f.reach(terms, target, levels[:roomyLevels], keepDeclared) ||
			f.reach(terms, target, levels, lowerDeclared)
		if reached {
			return
		}
	}
}

// declaredBounds says what may happen to the bounds that the author chose.
type declaredBounds bool

const (
	keepDeclared  declaredBounds = false
	lowerDeclared declaredBounds = true
)

// reach adopts the first of the levels at which the terms cost no more than the target.
func (f *fitter) reach(terms []*term, target uint64, tried []level, chosenBounds declaredBounds) bool {
	// A rule too cheap to matter, even among all the others, is no reason to bound a field.
	var drivers []*schema.Node
	current := schema.Bounds{}
	for _, t := range terms {
		for _, n := range t.drivers {
			if value, found := f.bounds[n]; found {
				current[n] = value
			}
		}
		if t.totalWith(f.bounds) > target/uint64(2*len(terms)) {
			drivers = append(drivers, t.drivers...)
		}
	}
	for _, l := range tried {
		proposed := f.tightened(current, drivers, l, chosenBounds)
		if sum(terms, proposed) <= target {
			f.adopt(proposed, drivers, terms, target)
			return true
		}
	}
	return false
}

// tightened returns the current bounds with each driver held to a level.
func (f *fitter) tightened(current schema.Bounds, drivers []*schema.Node, l level, chosenBounds declaredBounds) schema.Bounds {
	proposed := maps.Clone(current)
	for _, n := range drivers {
		keyword, declared := n.Bound()
		value := l.items
		if keyword == "maxLength" {
			value = l.length
		}
		// A bound inside allOf is the author's choice too, although the estimate does not see it.
		_, chosen := n.SizeRange()
		if chosen < schema.Unlimited && chosenBounds == keepDeclared {
			value = chosen
		}
		value = min(max(value, f.floor(n)), chosen)
		if tight, found := proposed[n]; found {
			proposed[n] = min(tight, value)
		} else if declared == nil && isUnbounded(n) || declared != nil && value < *declared {
			proposed[n] = value
		}
	}
	return proposed
}

// adopt keeps those of the proposed bounds that the terms need in order to stay within the target. It takes
// back one new bound after another, and restores it if the cost then rises too far.
func (f *fitter) adopt(proposed schema.Bounds, drivers []*schema.Node, terms []*term, target uint64) {
	total, dependingOn := sum(terms, proposed), byDriver(terms)
	for _, n := range drivers {
		bound, isProposed := proposed[n]
		adopted, isAdopted := f.bounds[n]
		if !isProposed || isAdopted && adopted == bound {
			continue
		}
		// Only the terms that depend on the field need a new estimate.
		affected := dependingOn[n]
		costOfOthers := total - sum(affected, proposed)

		if isAdopted {
			proposed[n] = adopted
		} else {
			delete(proposed, n)
		}
		totalWithout := celrule.AddCost(costOfOthers, sum(affected, proposed))
		if totalWithout > target {
			proposed[n] = bound
			continue
		}
		total = totalWithout
	}
	maps.Copy(f.bounds, proposed)
}

// byDriver has for each field the terms whose cost depends on its bound.
func byDriver(terms []*term) map[*schema.Node][]*term {
	index := map[*schema.Node][]*term{}
	for _, t := range terms {
		for _, n := range t.drivers {
			if known := index[n]; len(known) == 0 || known[len(known)-1] != t {
				index[n] = append(known, t)
			}
		}
	}
	return index
}

// floor is the lowest bound that leaves the field's lower bound, its enum and every default valid.
func (f *fitter) floor(n *schema.Node) int64 {
	if floor, found := f.floors[n]; found {
		return floor
	}
	floor, _ := n.SizeRange()
	for _, value := range schema.EnumValues(n.Limits.Enum) {
		floor = max(floor, largest(value, nil))
	}
	for above := n; above != nil; above = above.Parent {
		if above.HasDefault() {
			floor = max(floor, largest(above.Default.Object, n.PathFrom(above)))
		}
	}
	f.floors[n] = floor
	return floor
}

// largest returns the greatest length of what lies at the end of a path in a value.
func largest(value any, path []*schema.Node) (size int64) {
	var below []any
	switch v := value.(type) {
	case string:
		size = int64(utf8.RuneCountInString(v))
	case []any:
		size, below = int64(len(v)), v
	case map[string]any:
		size, below = int64(len(v)), slices.Collect(maps.Values(v))
		if len(path) > 0 && path[0].Step == schema.Property {
			below = []any{v[path[0].Name]}
		}
	}
	if len(path) == 0 {
		return size
	}
	size = 0
	for _, element := range below {
		size = max(size, largest(element, path[1:]))
	}
	return size
}
