package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// load predicts what a rule really costs on a large object.
type load struct {
	*term
	// growth has the declared bounds of the fields that the rule reads, and repeaters those of the lists and maps above it.
	growth    sample.Growth
	repeaters schema.Bounds
	// realShare is the real cost as a share of the estimate.
	realShare float64
}

func loadOf(t *term) *load {
	l := &load{term: t, growth: sample.Growth{Sizes: schema.Bounds{}}, repeaters: schema.Bounds{}, realShare: 1}
	for _, n := range t.drivers {
		switch _, limit := n.Bound(); {
		case limit == nil:
		case n.Within(t.rule.Node):
			l.growth.Sizes[n] = *limit
		default:
			l.repeaters[n] = *limit
		}
	}
	return l
}

// perCall predicts one run on ASCII values of these sizes, with every other field small.
func (l *load) perCall(sizes schema.Bounds) float64 {
	bounds := schema.Bounds{}
	for _, n := range l.drivers {
		size := max(sizes[n], 1)
		if keyword, _ := n.Bound(); keyword == "maxLength" {
			size = (size + celrule.BytesPerCharacter - 1) / celrule.BytesPerCharacter
		}
		bounds[n] = size
	}
	cost, _ := celrule.Estimate(l.rule, l.expression, bounds)
	return float64(cost) * l.realShare
}

// perRequest predicts all runs of the rules on an object of these sizes.
func perRequest(loads []*load, sizes schema.Bounds) (total float64) {
	for _, l := range loads {
		cost := l.perCall(sizes)
		for n := range l.repeaters {
			cost *= float64(sizes[n])
		}
		total += cost
	}
	return total
}

// together returns the object at which all the rules are at their declared bounds.
func together(loads []*load) sample.Growth {
	all := sample.Growth{Sizes: schema.Bounds{}}
	for _, l := range loads {
		maps.Copy(all.Sizes, l.growth.Sizes)
		maps.Copy(all.Sizes, l.repeaters)
		all.Fields, all.Repeat = append(all.Fields, l.growth.Fields...), all.Repeat || l.growth.Repeat
	}
	return all
}

// calibrate runs the rule on short lists to learn its realShare. The estimate alone is far too high for most
// rules, and a run at full size is too slow to try on all. A rule with no valid such value gets none.
func (l *load) calibrate(b *pass.Builder) {
	const shortList = 6
	small := maps.Clone(l.growth.Sizes)
	for n, size := range small {
		if n.Element() != nil {
			small[n] = min(size, shortList)
		}
	}
	estimate := max(l.perCall(small), 1)
	n, mentions := l.rule.Node, b.Analyze(l.rule, l.expression).Mentions
	l.realShare = 0
	for _, g := range []sample.Growth{{Fields: mentions}, {Fields: mentions, Repeat: true}, {}} {
		g.Sizes, g.Fields = small, append(slices.Clip(g.Fields), n)
		value, fits := b.Grow(n, b.Minimal(n), g)
		if !fits || len(b.Validate(n, value)) > 0 {
			continue
		}
		defaulted := n.WithDefaults(value)
		if tripped, cost := b.Run(l.rule, n, defaulted, defaulted); len(tripped) == 0 {
			l.realShare, l.growth.Fields, l.growth.Repeat = float64(cost)/estimate, g.Fields, g.Repeat
			return
		}
	}
}

// margin is how far above a limit a prediction should be, since it is not exact.
const margin = 1.5

// shrunk halves sizes, outer lists first, for as long as the prediction stays well above a limit. A smaller
// witness is quicker to try, and more likely to fit into a request.
func shrunk(g sample.Growth, limit float64, predict func(schema.Bounds) float64) sample.Growth {
	g.Sizes = maps.Clone(g.Sizes)
	for _, n := range slices.SortedFunc(maps.Keys(g.Sizes), func(a, b *schema.Node) int { return cmp.Compare(a.Field(), b.Field()) }) {
		for size := g.Sizes[n]; size > 1; size = g.Sizes[n] {
			g.Sizes[n] = size / 2
			if predict(g.Sizes) < margin*limit {
				g.Sizes[n] = size
				break
			}
		}
	}
	return g
}
