package celrule

import (
	"math"
	"math/bits"
	"slices"

	"github.com/google/cel-go/checker"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	servercel "k8s.io/apiserver/pkg/cel"
	celcost "k8s.io/apiserver/pkg/cel/library"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Estimate returns the API server's estimate of the worst cost of running an expression of the rule once,
// and the nodes whose sizes went into it.
func Estimate(r *schema.Rule, e *Expression, bounds schema.Bounds) (cost uint64, sized []*schema.Node) {
	sizes := &schemaSizes{self: r.Node, bounds: bounds}
	if last := e.lastEstimate.Load(); last != nil && sizes.agreeWith(last.sizes) {
		return last.cost, sizes.asked
	}
	sizes.asked = nil
	cost = e.estimate(sizes)
	e.lastEstimate.Store(&pastEstimate{cost, sizes.given})
	return cost, sizes.asked
}

// pastEstimate holds for any field that gives the same sizes. Generators repeat a rule with its bounds in many places.
type pastEstimate struct {
	cost  uint64
	sizes []givenSize
}

// givenSize is the largest size of the value at a path from self, if that is known.
type givenSize struct {
	path  []string
	most  uint64
	known bool
}

func (e *Expression) estimate(sizes checker.CostEstimator) uint64 {
	if e.Err != nil {
		return 0
	}
	cost, err := e.env.EstimateCost(e.estimated, releaseEstimator{celcost.CostEstimator{SizeEstimator: sizes}, e.release})
	if err != nil {
		return math.MaxUint64
	}
	return cost.Max
}

// Runs returns how often the API server reckons that the rule can run for one object, and the lists and
// maps that repeat it. Where one of them has no bound, that is as often as the value fits into a request.
func Runs(r *schema.Rule, bounds schema.Bounds) (runs uint64, repeaters []*schema.Node) {
	runs, bounded := 1, true
	for n := r.Node.Parent; n != nil; n = n.Parent {
		keyword, limit := n.Bound()
		if keyword == "" {
			continue
		}
		repeaters = append(repeaters, n)
		if supposed, found := bounds[n]; found {
			limit = &supposed
		}
		if limit == nil {
			bounded = false
		} else {
			runs = MultiplyCost(runs, uint64(max(*limit, 0)))
		}
	}
	t := declType(r.Node)
	if !bounded && t != nil {
		runs = uint64(max(celconfig.MaxRequestSizeBytes/(t.MinSerializedSize+1), 0))
	}
	return runs, repeaters
}

// MultiplyCost multiplies, and stops at the largest cost.
func MultiplyCost(a, b uint64) uint64 {
	if overflow, product := bits.Mul64(a, b); overflow == 0 {
		return product
	}
	return math.MaxUint64
}

// AddCost adds, and stops at the largest cost.
func AddCost(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// noCallCosts leaves the cost of functions to their libraries.
type noCallCosts struct{}

func (noCallCosts) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

// schemaSizes gives each value the largest size that its schema allows.
type schemaSizes struct {
	noCallCosts
	self   *schema.Node
	bounds schema.Bounds
	asked  []*schema.Node
	given  []givenSize
}

func (s *schemaSizes) EstimateSize(element checker.AstNode) *checker.SizeEstimate {
	if len(element.Path()) == 0 {
		return nil
	}
	path := slices.Clone(element.Path()[1:])
	most, known := s.sizeAt(path)
	s.given = append(s.given, givenSize{path, most, known})
	if !known {
		return nil
	}
	return &checker.SizeEstimate{Max: most}
}

func (s *schemaSizes) agreeWith(others []givenSize) bool {
	return !slices.ContainsFunc(others, func(other givenSize) bool {
		most, known := s.sizeAt(other.path)
		return most != other.most || known != other.known
	})
}

func (s *schemaSizes) sizeAt(path []string) (most uint64, known bool) {
	t, n := declType(s.self), s.self
	for _, step := range path {
		t, n = typeBelow(t, step), nodeBelow(n, step)
		if t == nil {
			return 0, false
		}
	}
	return uint64(max(s.size(n, t.MaxElements), 0)), true
}

// typeBelow follows one step of a path as CEL's estimator writes it, or returns nil.
func typeBelow(t *servercel.DeclType, step string) *servercel.DeclType {
	switch field := t.Fields[step]; {
	case step == "@keys":
		return t.KeyType
	case step == "@items", step == "@values":
		return t.ElemType
	case field != nil:
		return field.Type
	default:
		return nil
	}
}

// nodeBelow is typeBelow in the schema, which has no node for a map's keys.
func nodeBelow(n *schema.Node, step string) *schema.Node {
	switch {
	case n == nil, step == "@keys":
		return nil
	case step == "@items", step == "@values":
		return n.Element()
	default:
		return n.Selected(step)
	}
}

func (s *schemaSizes) size(n *schema.Node, declared int64) int64 {
	if n != nil && fillsRequest(n) {
		return celconfig.MaxRequestSizeBytes - int64(len(`""`))
	}
	if n == nil || n.Implicit {
		return declared
	}
	keyword, _ := n.Bound()
	if keyword != "" && !slices.Contains(s.asked, n) {
		s.asked = append(s.asked, n)
	}
	supposed, found := s.bounds[n]
	switch {
	case !found:
		return declared
	case keyword == "maxLength" && n.Limits.Format != "byte":
		return supposed * BytesPerCharacter
	default:
		return supposed
	}
}

// BytesPerCharacter is what the estimate counts for each character of maxLength.
const BytesPerCharacter = 4

// fillsRequest reports whether the CRD's release, unlike the linked one, takes the node to be as long as a whole request.
func fillsRequest(n *schema.Node) bool {
	if n.XIntOrString {
		return !n.Release().Has(schema.IntOrStringMaxLength)
	}
	if n.Release().Has(schema.NameMaxLength) || !n.IsObjectName() {
		return false
	}
	// The schema's own metadata counts only if it is complete, or if no rule sees the resource as a whole.
	resource := n.Parent.Parent
	return narrowed(n.Parent) != nil && resource.Nearest(func(m *schema.Node) bool { return len(m.Rules) > 0 }) != nil
}
