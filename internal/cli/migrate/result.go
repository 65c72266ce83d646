package migrate

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/listerror"
	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/token"
)

type problemKind int8

const (
	losesValue problemKind = iota
	losesDefault
	wouldBeMutated
	wasMutated
	refused
	keepsOldManagers
	// These two are about a whole version, and name no objects.
	unreadable
	unserved
)

type problemKey struct {
	kind                   problemKind
	version, field, reason string
}

type problem struct {
	problemKey
	path    fieldpath.Pointer
	objects sets.Set[string]
	// accepted marks a loss that the user has agreed to, or has been warned of.
	accepted bool
}

func (p *problem) isError() bool { return p.kind != losesDefault && !p.accepted }

// maxReasons keeps refusals that each quote their object from giving a finding each.
const maxReasons = 10

// Result is what a survey or a rewrite found.
type Result struct {
	// Objects counts the objects that were listed.
	Objects int

	crd                  *writer.CRD
	rewritten, leftAlone atomic.Int64

	mu       sync.Mutex
	problems map[problemKey]*problem
	reasons  int
}

func newResult(c *writer.CRD) *Result { return &Result{crd: c, problems: map[problemKey]*problem{}} }

// Rewritten counts the objects that needed a write and have had one.
func (r *Result) Rewritten() int { return int(r.rewritten.Load()) }

// LeftAlone counts the objects that needed a write and have had none.
func (r *Result) LeftAlone() int { return int(r.leftAlone.Load()) }

func (r *Result) add(key problemKey, path fieldpath.Pointer, object *writer.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key.kind == refused && r.problems[key] == nil {
		r.reasons++
		if r.reasons > maxReasons {
			key.reason = "for other reasons"
		}
	}
	if r.problems[key] == nil {
		r.problems[key] = &problem{problemKey: key, path: path, objects: sets.New[string]()}
	}
	if object != nil {
		r.problems[key].objects.Insert(writer.NameOf(object))
	}
}

func (r *Result) addLoss(kind problemKind, v *schema.Version, object *writer.Object, difference roundtrip.Difference) {
	// The keys below a field that keeps unknown ones are the object's data, and there may be any number of them.
	node, undeclared := v.Root().Follow(difference.At)
	path := node.Steps()
	if len(undeclared) > 0 && (node.Step == schema.Root || node.IsObjectMeta()) {
		path = path.Key(undeclared[0])
	}
	r.add(problemKey{kind: kind, version: v.Name, field: path.String()}, path, object)
}

func (r *Result) addRefusal(v *schema.Version, object *writer.Object, err error) {
	reason := strings.ReplaceAll(err.Error(), ` "`+object.GetName()+`"`, "")
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		// Each message quotes its own object's values.
		fields := sets.New[string]()
		for _, cause := range status.ErrStatus.Details.Causes {
			fields.Insert(cause.Field)
		}
		fields.Delete("", "<nil>")
		if fields.Len() > 0 {
			reason = "they are invalid at " + strings.Join(sets.List(fields), ", ")
		}
	}
	r.add(problemKey{kind: refused, version: v.Name, reason: reason}, nil, object)
}

func (r *Result) addUnserved(v *schema.Version, consequence string) {
	r.add(problemKey{kind: unserved, version: v.Name, reason: consequence}, nil, nil)
}

// takeListError turns a fault of the kind's objects into a problem, and returns any other error.
func (r *Result) takeListError(v *schema.Version, err error) error {
	failed, isListError := errors.AsType[*listError](err)
	cause := listerror.CauseOf(err)
	if !isListError || cause == listerror.Interrupted || cause == listerror.Forbidden {
		return err
	}
	r.add(problemKey{kind: unreadable, version: v.Name, reason: failed.Error()}, nil, nil)
	return nil
}

func isConversionFailure(err error) bool { return listerror.CauseOf(err) == listerror.ConversionFails }

func (r *Result) sorted() []*problem {
	return slices.SortedFunc(maps.Values(r.problems), func(a, b *problem) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.version, b.version), cmp.Compare(a.field, b.field), cmp.Compare(a.reason, b.reason))
	})
}

// Passed reports whether nothing was found that is an error.
func (r *Result) Passed() bool { return !slices.ContainsFunc(r.sorted(), (*problem).isError) }

// StopsAll reports whether no object may be rewritten, because some are unread or the conversion webhook has
// not passed its trial. A webhook that drops one value may drop others that no trip can show.
func (r *Result) StopsAll() bool {
	return slices.ContainsFunc(r.sorted(), func(p *problem) bool {
		isWebhookLoss := p.kind == losesValue && p.isError() && r.crd.Schema().ConvertsByWebhook()
		return isWebhookLoss || p.kind == unreadable || p.kind == unserved
	})
}

// AtRisk names the objects that an error is about.
func (r *Result) AtRisk() sets.Set[string] {
	names := sets.New[string]()
	for _, p := range r.problems {
		if p.isError() {
			maps.Copy(names, p.objects)
		}
	}
	return names
}

// AcceptFields takes the losses at and below these fields as agreed to.
func (r *Result) AcceptFields(fields []string) {
	for _, p := range r.problems {
		isWithin := func(field string) bool { return field != "" && fieldpath.Within(p.field, field) }
		if p.kind == losesValue && slices.ContainsFunc(fields, isWithin) {
			p.accepted = true
		}
	}
}

// LostFields returns the fields of the losses that are errors.
func (r *Result) LostFields() []string {
	fields := sets.New[string]()
	for _, p := range r.problems {
		if p.kind == losesValue && p.isError() {
			fields.Insert(p.field)
		}
	}
	return sets.List(fields)
}

// Token stands for the loss of LostFields in a move to this storage version, on any cluster.
// It is empty if there are none.
func (r *Result) Token() string {
	fields := r.LostFields()
	if len(fields) == 0 {
		return ""
	}
	return "m" + token.Digest(r.crd.Name(), r.crd.Schema().Storage().Name, fields)
}

// AcceptTokens takes the losses as agreed to if their token is among these, and reports whether it is.
func (r *Result) AcceptTokens(tokens []string) bool {
	if r.Token() == "" || !slices.Contains(tokens, r.Token()) {
		return false
	}
	r.AcceptFields(r.LostFields())
	return true
}

// Losing names the objects that lose a value, by the version that shows it.
func (r *Result) Losing() map[string]sets.Set[string] {
	byVersion := map[string]sets.Set[string]{}
	for _, p := range r.problems {
		if p.kind == losesValue {
			byVersion[p.version] = p.objects.Union(byVersion[p.version])
		}
	}
	return byVersion
}

// IsComplete reports whether a rewrite has left no object in an old version.
func (r *Result) IsComplete() bool { return r.LeftAlone() == 0 && !r.StopsAll() }

// KeepWebhookFaults drops from a survey what only stands in the way of a rewrite.
func (r *Result) KeepWebhookFaults() {
	maps.DeleteFunc(r.problems, func(key problemKey, _ *problem) bool { return key.kind == refused || key.kind == unserved })
}
