package replay

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// comparison is one stored object under the old CRD and under the new.
type comparison struct {
	*Listing
	before, after *side
	// withoutDefaults is that of the possibility.
	withoutDefaults bool
}

func (l *Listing) newComparison(p possibility) *comparison {
	return &comparison{Listing: l, before: l.newSide(l.replay.old, p), after: l.newSide(l.replay.next, p), withoutDefaults: p.withoutDefaults}
}

// repeats reports whether two ways to store an object read alike, before the update and after, and so fare alike.
func (c *comparison) repeats(ctx context.Context, other *comparison) bool {
	alike := func(a, b *side) bool { return a.whole(ctx) != nil && sharesContent(a.whole(ctx), b.whole(ctx)) }
	return c.withoutDefaults == other.withoutDefaults && alike(c.after, other.after) && alike(c.before, other.before)
}

// side is one stored object under one CRD. It runs each operation once, when that is first asked for.
type side struct {
	server apiserver.Server
	stored map[string]any
	// only, if set, names the one version that the object can be seen through.
	only string
	// rulesToPass, if set, chooses the rules that an object must pass for its writes not to be tried.
	rulesToPass *celrule.Runner

	views    map[*schema.Version]map[string]any
	attempts map[attemptKey]*attempt
	// accepting says for each version whether it surely accepts every write.
	accepting map[*schema.Version]bool
	wholeView map[string]any
	keeping   map[*schema.Tree]bool
}

type attemptKey struct {
	operation Operation
	version   *schema.Version
}

// attempt is the result of an operation.
type attempt struct {
	// violations is empty if the operation works.
	violations []schema.Violation
	// stored is what etcd holds after a write that works and was carried out.
	stored map[string]any
}

// succeeded is an attempt that need not be carried out.
var succeeded = &attempt{}

func (l *Listing) newSide(c *schema.CRD, p possibility) *side {
	s := &side{
		server: apiserver.Server{CRD: c, Unconfirmed: true, Shared: true, FewErrors: true}, stored: p.stored,
		views: map[*schema.Version]map[string]any{}, attempts: map[attemptKey]*attempt{},
		accepting: map[*schema.Version]bool{}, keeping: map[*schema.Tree]bool{},
	}
	switch {
	case !c.ConvertsByWebhook():
	case l.replay.webhook != nil:
		s.server.Converter = l.replay.webhook
	default:
		s.server.Converter, s.only = faithfulWebhook{l.Version.Name, p.view}, l.Version.Name
	}
	return s
}

// sees reports whether it is known how the object reads through a version.
func (s *side) sees(v *schema.Version) bool { return s.only == "" || s.only == v.Name }

// whole returns the object as the version that it is stored in reads it, from which all other views are cut.
// It is nil under a conversion webhook, whose views may be anything. It must not be changed.
func (s *side) whole(ctx context.Context) map[string]any {
	if s.wholeView == nil && !s.server.CRD.ConvertsByWebhook() {
		if storedAs, err := s.server.VersionOf(s.stored); err == nil {
			s.wholeView = s.readOther(ctx, s.stored, storedAs)
		}
	}
	return s.wholeView
}

// keepsWhole reports whether a version surely prunes nothing of the object.
func (s *side) keepsWhole(ctx context.Context, v *schema.Version) bool {
	keeps, known := s.keeping[v.Tree()]
	if !known {
		keeps = s.whole(ctx) != nil && v.Root().EffectOn(s.whole(ctx)) != schema.MayPrune
		s.keeping[v.Tree()] = keeps
	}
	return keeps
}

// read returns the object through a version, or nil if that fails or is not known. It must not be changed.
func (s *side) read(ctx context.Context, v *schema.Version) map[string]any {
	view, found := s.views[v]
	switch {
	case found:
		return view
	case s.whole(ctx) != nil && s.stored["apiVersion"] == v.APIVersion():
		view = s.whole(ctx)
	case s.keepsWhole(ctx, v):
		view = maps.Clone(s.whole(ctx))
		view["apiVersion"] = v.APIVersion()
	default:
		view = s.readOther(ctx, s.stored, v)
	}
	s.views[v] = view
	return view
}

// readOther is read for another state of the object.
func (s *side) readOther(ctx context.Context, stored map[string]any, v *schema.Version) map[string]any {
	if !s.sees(v) {
		return nil
	}
	view, err := s.server.ReadShared(ctx, stored, v)
	if err != nil {
		return nil
	}
	return view
}

// works reports whether an operation succeeds through a version. One that cannot be tried is taken to.
func (s *side) works(ctx context.Context, operation Operation, v *schema.Version) bool {
	if operation == ReadScale && v.Scale() == nil {
		return false
	}
	return len(s.try(ctx, operation, v).violations) == 0
}

// worksSomewhere reports whether an operation succeeds through any served version.
func (s *side) worksSomewhere(ctx context.Context, operation Operation) bool {
	return slices.ContainsFunc(s.server.CRD.Served(), func(v *schema.Version) bool { return s.works(ctx, operation, v) })
}

func (s *side) try(ctx context.Context, operation Operation, v *schema.Version) *attempt {
	key := attemptKey{operation, v}
	if s.attempts[key] == nil {
		s.attempts[key] = s.run(ctx, operation, v)
	}
	return s.attempts[key]
}

func (s *side) run(ctx context.Context, operation Operation, v *schema.Version) *attempt {
	view := s.read(ctx, v)
	switch {
	case !s.sees(v):
		return succeeded
	case view == nil:
		return &attempt{violations: []schema.Violation{{Node: v.Root()}}}
	case operation != Read && operation != ReadScale && s.surelyAccepts(ctx, v):
		return succeeded
	}
	switch operation {
	case Update:
		return attemptOf(v, s.server.Update(ctx, withNewLabel(view), s.stored))
	case UpdateStatus:
		return s.updateStatus(ctx, v, view)
	case ReadScale:
		return s.readScale(ctx, v)
	case Create:
		return attemptOf(v, s.server.Create(ctx, view))
	case RestoreStatus:
		return s.restoreStatus(ctx, v, view)
	default:
		return succeeded
	}
}

func (s *side) surelyAccepts(ctx context.Context, v *schema.Version) bool {
	accepts, known := s.accepting[v]
	if !known {
		// A conversion webhook that is called may refuse what a write stores.
		callsWebhook := s.server.Converter != nil && s.only == ""
		server := s.server
		server.Rules = s.rulesToPass
		accepts = !callsWebhook && server.SurelyAccepts(ctx, s.read(ctx, v), v)
		s.accepting[v] = accepts
	}
	return accepts
}

// written returns what etcd holds after a change of a label through a version, or nil if that is refused.
func (s *side) written(ctx context.Context, v *schema.Version) map[string]any {
	if s.try(ctx, Update, v) == succeeded && s.sees(v) {
		s.attempts[attemptKey{Update, v}] = attemptOf(v, s.server.Update(ctx, withNewLabel(s.read(ctx, v)), s.stored))
	}
	return s.try(ctx, Update, v).stored
}

func attemptOf(v *schema.Version, result apiserver.Result) *attempt {
	switch {
	case !result.Refused():
		return &attempt{stored: result.Stored}
	case len(result.Violations) == 0:
		return &attempt{violations: []schema.Violation{{Node: v.Root()}}}
	default:
		return &attempt{violations: result.Violations}
	}
}

// replayLabel is the change that an Update makes. Without one, ratcheting would forgive faults at the root.
const replayLabel = "crdguard.io/replay"

func withNewLabel(view map[string]any) map[string]any {
	object := maps.Clone(view)
	object["metadata"] = runtime.DeepCopyJSONValue(view["metadata"])
	metadata, _ := object["metadata"].(map[string]any)
	labels, _ := metadata["labels"].(map[string]any)
	if labels == nil {
		labels = map[string]any{}
	}
	labels[replayLabel], metadata["labels"] = "true", labels
	return object
}

func (s *side) readScale(ctx context.Context, v *schema.Version) *attempt {
	if v.Scale() == nil {
		return succeeded
	}
	if _, err := s.server.ReadScale(ctx, s.stored, v); err != nil {
		replicas, _ := v.Root().Follow(schema.ScalePath(v.Scale().SpecReplicasPath))
		return &attempt{violations: []schema.Violation{{Node: replicas, Keyword: schema.ScaleKeyword}}}
	}
	return succeeded
}
