package histories

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// transition is one object before and after an update of its CRD.
type transition struct {
	name          string
	old, next     definition
	before, after observation
}

// damage is something that worked before an update and does not after, or is gone.
type damage struct {
	// serious is set if the update must be denied. Otherwise it must get a warning at least.
	serious bool
	// operation is empty for a loss of data.
	operation operation
	text      string
}

func (t transition) damages() []damage {
	if len(t.next.served()) == 0 {
		return []damage{{true, read, t.name + ": no version is served"}}
	}
	return slices.Concat(t.refusals(), t.lossesOnRead(), t.lossesOnWrite(), t.strandedManagers())
}

// predecessors returns the old versions whose clients use v after the update: v itself, or the version that
// was preferred if v is new and preferred.
func (t transition) predecessors(v *version) []*version {
	switch {
	case t.before[v.name] != nil:
		return []*version{t.old.find(v.name)}
	case v == t.next.served()[0]:
		return t.old.served()[:1]
	default:
		return nil
	}
}

func (t transition) refusals() (found []damage) {
	for _, v := range t.next.served() {
		for _, op := range operations {
			refusal := t.after[v.name][op].refusal
			if refusal == nil {
				continue
			}
			workedHere := slices.ContainsFunc(t.predecessors(v), func(old *version) bool { return t.before[old.name][op].ok() })
			worksNowhere := t.before.worksSomewhere(op) && !t.after.worksSomewhere(op)
			if op == writeStatus && !t.hasImmutableStatus(v) && slices.ContainsFunc(t.next.served(), t.hasImmutableStatus) {
				worksNowhere = false
			}
			if !workedHere && !worksNowhere {
				continue
			}
			onlyStatusIsInvalid := op == createAgain && onlyAboutStatus(refusal.ErrStatus.Details)
			isImmutable := op == writeStatus && t.hasImmutableStatus(v)
			if isImmutable && t.before[v.name] == nil {
				continue
			}
			found = append(found, damage{
				serious: op != serverSideApply && !onlyStatusIsInvalid && !isImmutable, operation: op,
				text: fmt.Sprintf("%s: %s through %s fails: %s", t.name, op, v.name, refusal.Error()),
			})
		}
	}
	return found
}

// hasImmutableStatus reports whether the status, like any field that is made immutable, can still be written as it is.
func (t transition) hasImmutableStatus(v *version) bool {
	refusal := t.after[v.name][writeStatus].refusal
	return refusal != nil && t.after[v.name][keepStatus].ok() && strings.HasSuffix(refusal.Error(), "failed rule: self == oldSelf")
}

func onlyAboutStatus(details *metav1.StatusDetails) bool {
	return details != nil && !slices.ContainsFunc(details.Causes, func(cause metav1.StatusCause) bool {
		// A junctor's fault has no field, and names it in the message. So does the remark that rules were skipped.
		isRemark := strings.Contains(cause.Message, "some validation rules were not checked")
		return !isRemark && !strings.HasPrefix(strings.TrimPrefix(cause.Field, "."), "status") && !strings.Contains(cause.Message, `"status`)
	})
}

// leaf is a value in an object that holds no other.
type leaf struct {
	path  []string
	value any
	view  object
}

func leavesOf(view object) []leaf {
	var leaves []leaf
	var visit func(value any, path ...string)
	visit = func(value any, path ...string) {
		for i, item := range asList(value) {
			visit(item, slices.Concat(path, []string{strconv.Itoa(i)})...)
		}
		for _, key := range sortedKeys(asObject(value)) {
			visit(asObject(value)[key], slices.Concat(path, []string{key})...)
		}
		if len(asList(value))+len(asObject(value)) == 0 {
			leaves = append(leaves, leaf{path, value, view})
		}
	}
	for _, part := range []string{"spec", "status"} {
		if view[part] != nil {
			visit(view[part], part)
		}
	}
	return leaves
}

func valueAt(value any, path []string) (any, bool) {
	for _, step := range path {
		i, err := strconv.Atoi(step)
		next, found := asObject(value)[step]
		switch {
		case found:
			value = next
		case err == nil && i < len(asList(value)):
			value = asList(value)[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// isIn reports whether a view has the leaf. An empty object may have gained defaults.
func (l leaf) isIn(view object) bool {
	value, found := valueAt(view, l.path)
	return found && (reflect.DeepEqual(value, l.value) || asObject(l.value) != nil && asObject(value) != nil)
}

// isDefaultOf reports whether the leaf is a version's default for its field, or a part of one.
func (l leaf) isDefaultOf(v *version) bool {
	for depth := range len(l.path) + 1 {
		if fallback, found := field(v.schema, l.path[:depth]...)["default"]; found {
			holder, _ := valueAt(l.view, l.path[:depth])
			isOtherList := len(asList(holder)) != len(asList(fallback))
			if value, found := valueAt(fallback, l.path[depth:]); found && reflect.DeepEqual(value, l.value) && !isOtherList {
				return true
			}
		}
	}
	return false
}

// isEmptyIn reports whether the leaf is null, or an empty list or map. An object with fixed fields says something by being there.
func (l leaf) isEmptyIn(v *version) bool {
	schema := field(v.schema, l.path...)
	hasFixedFields := schema["type"] == "object" && schema["additionalProperties"] == nil && schema[preserveKeyword] == nil
	return l.value == nil || asList(l.value) != nil || asObject(l.value) != nil && !hasFixedFields
}

func (t transition) loss(l leaf, how string) damage {
	isOldDefault := slices.ContainsFunc(t.old, l.isDefaultOf)
	isEmpty := slices.ContainsFunc(t.old, func(v *version) bool { return l.isKeptBy(v) && l.isEmptyIn(v) })
	return damage{
		serious: l.path[0] != "status" && !isEmpty && !isOldDefault,
		text:    fmt.Sprintf("%s: %s = %v %s", t.name, strings.Join(l.path, "."), l.value, how),
	}
}

// lossesOnRead finds what a version showed and does not show. What a version that goes away showed, any other may show.
func (t transition) lossesOnRead() (found []damage) {
	for _, old := range t.old.served() {
		heirs := t.next.served()
		if t.after[old.name] != nil {
			heirs = []*version{old}
		}
		for _, l := range leavesOf(t.before.view(old)) {
			if !slices.ContainsFunc(heirs, func(v *version) bool { return t.after.view(v) == nil || l.isIn(t.after.view(v)) }) {
				found = append(found, t.loss(l, "was shown by "+old.name+", and is not any more"))
			}
		}
	}
	return found
}

// lossesOnWrite finds what a label kept and now erases. A write keeps no more than its response shows.
func (t transition) lossesOnWrite() (found []damage) {
	for i, v := range t.next.served() {
		written := t.after[v.name][label].body
		predecessors := t.predecessors(v)
		if i == 0 {
			predecessors = append(predecessors, t.old.served()[0])
		}
		for _, old := range predecessors {
			for _, l := range t.keptByLabel(old) {
				wasShown := slices.ContainsFunc(t.old.served(), func(shown *version) bool { return l.isIn(t.before.view(shown)) })
				comesBack := l.isDefaultOf(t.next.storage())
				if written != nil && wasShown && !comesBack && !l.isIn(written) {
					found = append(found, t.loss(l, "is erased by a label through "+v.name))
				}
			}
		}
	}
	return found
}

// keptByLabel returns what a label kept under the old CRD or, if it was refused, would have kept.
func (t transition) keptByLabel(old *version) []leaf {
	if written := t.before[old.name][label].body; written != nil {
		return leavesOf(written)
	}
	return slices.DeleteFunc(leavesOf(t.before.view(old)), func(l leaf) bool { return !l.isKeptBy(t.old.storage()) })
}

// strandedManagers finds an object whose managedFields name only versions that the update removes.
func (t transition) strandedManagers() []damage {
	managers, _ := valueAt(t.before.view(t.old.served()[0]), []string{"metadata", "managedFields"})
	removed := false
	for _, entry := range asList(managers) {
		_, name, _ := strings.Cut(fmt.Sprint(asObject(entry)["apiVersion"]), "/")
		if t.next.find(name) != nil {
			return nil
		}
		removed = removed || t.old.find(name) != nil
	}
	if !removed {
		return nil
	}
	return []damage{{true, serverSideApply, t.name + ": its managedFields name only removed versions"}}
}
