package mutation

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// CauseAnnotation is what `kubectl rollout history` shows for a revision.
	CauseAnnotation = "kubernetes.io/change-cause"
	// PendingAnnotation says that the cause is meant for a revision that does not exist yet. Its value is not read.
	PendingAnnotation = "crdguard.io/change-cause-pending"
	// GeneratedPrefix starts each cause that crdguard writes. Any other cause is a human's.
	GeneratedPrefix = "[auto] "
)

// systemNamespace is left out, as it is from the webhook's rules.
const systemNamespace = "kube-system"

// The most characters in each part of a generated cause.
const (
	maxUser    = 128
	maxManager = 64
	maxSummary = 256
)

const (
	staleCauseWarning = "the pod template changed but its declared " + CauseAnnotation +
		" did not, so the new revision repeats the last cause; change it, or drop it from the manifest to have one written"
	nextRevisionWarning = CauseAnnotation + " will label the next revision: a StatefulSet or DaemonSet cannot relabel its current one"
)

// Author is who sent a write. An empty field is left out of the cause.
type Author struct {
	User string
	// Manager is the request's field manager, such as "kubectl-set" or "helm".
	Manager string
}

// ChangeCause keeps the change-cause of a Deployment, StatefulSet or DaemonSet
// true to its revisions. Both objects are as the API server sends them to a
// webhook; old is nil on a create.
func ChangeCause(object, old map[string]any, author Author) Result {
	if !takesCause(object) {
		return Result{}
	}
	return write{next: readWorkload(object), old: readWorkload(old), author: author}.resultFor(object)
}

// write is one create or update of a workload.
type write struct {
	next, old workload
	author    Author
}

func (w write) resultFor(object map[string]any) Result {
	want, warning := w.decide()
	result := Result{Edits: want.editsTo(object)}
	if len(result.Edits) > 0 && !annotationsFit(object, result.Edits) {
		return Result{}
	}
	if warning != "" {
		result.warn(warning)
	}
	return result
}

// decide trusts only the stored marker, and builds only on the stored cause. The
// incoming ones may be our own from an earlier call, or come from a rollback.
func (w write) decide() (want stamp, warning string) {
	changes := templateChanges(w.next, w.old)
	cause, oldCause := w.next.cause, w.old.cause
	isNew := cause != oldCause
	// A running Deployment makes its revision at once; the other kinds wait for a change of the template.
	stillPending := w.old.pending && (w.next.paused || (!w.next.deployment && len(changes) == 0))

	if cause.human() && w.next.declared {
		if len(changes) > 0 && !isNew {
			warning = staleCauseWarning
		}
		return stamp{cause, stillPending}, warning
	}

	if len(changes) == 0 {
		switch {
		case cause.human() && isNew && w.next.deployment:
			return stamp{cause, stillPending}, ""
		case cause.human() && isNew:
			return stamp{cause, true}, nextRevisionWarning
		case !cause.present && (oldCause.human() || w.author.Manager == "kubectl-annotate"):
			return stamp{}, ""
		default:
			return stamp{oldCause, stillPending}, ""
		}
	}

	if cause.human() && (isNew || w.old.pending) {
		return stamp{cause, w.next.paused}, ""
	}
	return stamp{w.generate(changes), w.next.paused}, ""
}

func (w write) generate(changes []string) changeCause {
	var author []string
	if w.author.User != "" {
		author = append(author, printable(w.author.User, maxUser))
	}
	if w.author.Manager != "" {
		author = append(author, "via", printable(w.author.Manager, maxManager))
	}
	entry := printable(strings.Join(changes, ", "), maxSummary)
	if len(author) > 0 {
		entry = strings.Join(author, " ") + ": " + entry
	}

	// All that happens during a pause becomes one revision. The newest entry stays whole, and the earlier get the room left.
	if earlier, generated := strings.CutPrefix(w.old.cause.text, GeneratedPrefix); generated && w.old.paused && w.old.pending {
		const separator = "; "
		room := max(3, maxSummary-len(separator)-utf8.RuneCountInString(entry))
		entry = printable(earlier, room) + separator + entry
	}
	return changeCause{text: GeneratedPrefix + entry, present: true}
}

// changeCause is the value of CauseAnnotation, which may be present and empty.
type changeCause struct {
	text    string
	present bool
}

func (c changeCause) human() bool { return c.present && !strings.HasPrefix(c.text, GeneratedPrefix) }

// stamp is the state of our two annotations.
type stamp struct {
	cause   changeCause
	pending bool
}

func readStamp(object map[string]any) (s stamp) {
	s.cause.text, s.cause.present = annotations.of(object)[CauseAnnotation].(string)
	_, s.pending = annotations.of(object)[PendingAnnotation]
	return s
}

func (s stamp) editsTo(object map[string]any) []Edit {
	var edits []Edit
	have := readStamp(object)
	if s.cause != have.cause {
		edits = append(edits, Edit{At: annotations.at(CauseAnnotation), Value: s.cause.text, Remove: !s.cause.present, Reason: "cause stamped"})
	}
	switch {
	case s.pending && !have.pending:
		edits = append(edits, Edit{At: annotations.at(PendingAnnotation), Value: "true", Reason: "cause awaits its revision"})
	case !s.pending && have.pending:
		edits = append(edits, Edit{At: annotations.at(PendingAnnotation), Remove: true, Reason: "cause no longer awaits a revision"})
	}
	return edits
}

// workload is what the rules read of a Deployment, StatefulSet or DaemonSet.
type workload struct {
	stamp
	exists, deployment, paused bool
	// declared says that a manifest owns the cause, and would put it back on the next apply.
	declared bool
	template map[string]any
}

func readWorkload(object map[string]any) workload {
	deployment := getString(object, "kind") == "Deployment"
	return workload{
		stamp:      readStamp(object),
		exists:     object != nil,
		deployment: deployment,
		paused:     deployment && get(object, "spec", "paused") == true,
		declared:   slices.ContainsFunc(getList(object, "metadata", "managedFields"), declaresCause),
		template:   asMap(get(object, "spec", "template")),
	}
}

func declaresCause(entry any) bool {
	if get(entry, "fieldsV1", "f:metadata", "f:annotations", "f:"+CauseAnnotation) == nil {
		return false
	}
	// Where kubectl names no manager, its file name is used, which may be kubectl.exe.
	manager := getString(entry, "manager")
	return getString(entry, "operation") == "Apply" ||
		manager == "kubectl-client-side-apply" || manager == "kubectl-replace" || !strings.HasPrefix(manager, "kubectl")
}

// takesCause leaves out a workload that has a controller, which would fight over its annotations.
func takesCause(object map[string]any) bool {
	kind := groupKind(object)
	controlled := slices.ContainsFunc(getList(object, "metadata", "ownerReferences"), func(owner any) bool {
		return get(owner, "controller") == true
	})
	return kind.Group == "apps" && (kind.Kind == "Deployment" || kind.Kind == "StatefulSet" || kind.Kind == "DaemonSet") &&
		!controlled && getString(object, "metadata", "namespace") != systemNamespace && annotations.writable(object)
}
