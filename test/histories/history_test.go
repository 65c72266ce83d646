package histories

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	updatesPerHistory = 10
	mostObjects       = 3
	// mostTries bounds the search for a CRD, an update or an object that the API server accepts.
	mostTries = 12
)

// history is the life of one CRD.
type history struct {
	server
	dice
	cluster *cluster.Client
	release crd.Release

	// definitions has each revision, the current one last.
	definitions []definition
	objects     []string
	// storedIn has the version that each object is stored in: the storage version at its last write.
	storedIn map[string]string
	// observed has the objects that have not been written since they were tried under the current revision.
	observed map[string]observation
}

func (h *history) current() definition { return h.definitions[len(h.definitions)-1] }

func revisionName(number int) string { return fmt.Sprint("revision-", number) }

// run plays the history, and reports each update.
func (h *history) run(report func(update int, r review)) error {
	h.install()
	for update := 1; update <= updatesPerHistory && h.trouble == nil && len(h.current().served()) > 0; update++ {
		h.writeObjects()
		r, updated := h.update()
		if !updated || h.trouble != nil {
			continue
		}
		report(update, r)
		// One unreadable object fails every list, so there is nothing more to learn.
		if slices.ContainsFunc(r.transitions, func(t transition) bool { return !t.after.worksSomewhere(read) }) {
			break
		}
	}
	return h.trouble
}

func (h *history) install() {
	for range mostTries {
		first := firstDefinition(h.dice)
		if !h.createCRD(first.entries(revisionName(0))).ok() {
			continue
		}
		h.definitions = []definition{first}
		h.awaitRevision(first, revisionName(0))
		// Until a CRD has been established for five seconds, the API server delays each create by two.
		select {
		case <-time.After(5 * time.Second):
		case <-h.ctx.Done():
		}
		return
	}
	h.fail(errors.New("the API server accepts no first CRD"))
}

// writeObjects does what clients do between two updates of the CRD.
func (h *history) writeObjects() {
	if len(h.objects) == 0 || len(h.objects) < mostObjects && h.chance(0.35) {
		h.createObject()
	}
	for _, name := range h.objects {
		if h.chance(0.1) {
			h.rewrite(name)
		}
	}
	if len(h.current()) > 1 && h.chance(0.25) {
		h.migrate()
	}
}

func (h *history) createObject() {
	name := fmt.Sprint("w", len(h.objects))
	for range mostTries {
		v := pick(h.dice, h.current().served()...)
		content := object{"spec": randomValue(h.dice, field(v.schema, "spec"))}
		widget := h.widget(v, object{"name": name, "finalizers": []any{"example.com/hold"}}, content)
		var created answer
		if h.chance(0.5) {
			created = h.create(v, widget, false)
		} else {
			created = h.apply(v, name, "applier", widget, false)
		}
		if !created.ok() {
			continue
		}
		if h.chance(0.7) {
			v = pick(h.dice, h.current().served()...)
			status := randomObject(h.dice, field(v.schema, "status"))
			status[heartbeat] = int64(1)
			h.patchStatus(v, name, status, false)
		}
		h.objects = append(h.objects, name)
		h.storedIn[name] = h.current().storage().name
		return
	}
}

// rewrite stores an object in the storage version, and reports whether the API server let it.
func (h *history) rewrite(name string) bool {
	patch := object{"metadata": object{"labels": object{"written": fmt.Sprint("w", h.Uint32())}}}
	if !h.patch(pick(h.dice, h.current().served()...), name, patch, false).ok() {
		return false
	}
	h.storedIn[name] = h.current().storage().name
	delete(h.observed, name)
	return true
}

// migrate trims status.storedVersions, now and then without rewriting the objects first.
func (h *history) migrate() {
	careless := h.chance(0.1)
	if careless || !slices.ContainsFunc(h.objects, func(name string) bool { return !h.rewrite(name) }) {
		h.setStoredVersion(h.current().storage().name)
	}
}

// proposeUpdate returns a change that the API server accepts, with the CRD that admission would be shown.
func (h *history) proposeUpdate(revision string) (definition, object) {
	for range 2 * mostTries {
		next := randomUpdate(h.dice, h.current())
		if len(h.definitions) > 1 && h.chance(0.12) {
			next = h.definitions[len(h.definitions)-2] // a rollback
		}
		if reflect.DeepEqual(next, h.current()) {
			continue
		}
		if accepted := h.updateCRD(next.entries(revision), true); accepted.ok() {
			return next, accepted.body
		}
	}
	return nil, nil
}

// update asks for a verdict on an update, and then makes it whatever that is.
func (h *history) update() (r review, updated bool) {
	old, revision := h.current(), revisionName(len(h.definitions))
	next, proposed := h.proposeUpdate(revision)
	if next == nil {
		return review{}, false
	}
	installed := h.getCRD().body
	r = review{
		findings:       h.findings(h.ctx, installed, proposed),
		storedVersions: asList(asObject(installed["status"])["storedVersions"]), storedIn: h.storedIn,
	}
	for _, name := range h.objects {
		if h.observed[name] == nil {
			h.observed[name] = h.observe(old, name)
		}
	}
	if refusal := h.updateCRD(next.entries(revision), false).refusal; refusal != nil {
		h.fail(refusal)
		return review{}, false
	}
	h.definitions = append(h.definitions, next)
	h.awaitRevision(next, revision)
	for _, name := range h.objects {
		before := h.observed[name]
		h.observed[name] = h.observe(next, name)
		r.transitions = append(r.transitions, transition{name: name, old: old, next: next, before: before, after: h.observed[name]})
	}
	return r, true
}

// findings returns what admission says of an update's effect on objects and clients, and not of the schema itself.
func (h *history) findings(ctx context.Context, installed, proposed object) []check.Finding {
	old, _, oldErr := crd.Decode(installed, h.release)
	next, _, nextErr := crd.Decode(proposed, h.release)
	if err := errors.Join(oldErr, nextErr); err != nil {
		h.fail(err)
		return nil
	}
	request := engine.Request{Phase: engine.Validating, Old: old, New: next, Cluster: h.cluster.Upgrade()}
	verdict := engine.New(engine.Options{Release: h.release, MinSeverity: check.Error, AllAffected: true}).Review(ctx, request)
	return slices.DeleteFunc(verdict.Findings, func(f check.Finding) bool {
		return !strings.HasPrefix(f.Check, "upgrade-") && !strings.Contains(f.Check, "crash")
	})
}

// String has all that is needed to see why a verdict is wrong.
func (r review) String() string {
	var lines []string
	for _, f := range r.findings {
		lines = append(lines, fmt.Sprintf("finding: %s %s: %s", f.Severity, f.Check, f.Message))
	}
	for _, t := range r.transitions {
		for _, d := range t.damages() {
			lines = append(lines, fmt.Sprintf("damage (serious: %t): %s", d.serious, d.text))
		}
		lines = append(lines, fmt.Sprintf("%s is stored in %s, of %v", t.name, r.storedIn[t.name], r.storedVersions))
		lines = append(lines, t.before.describe("before", t.old)...)
		lines = append(lines, t.after.describe("after", t.next)...)
	}
	if len(r.transitions) > 0 {
		lines = append(lines, r.transitions[0].old.describe("old")...)
		lines = append(lines, r.transitions[0].next.describe("new")...)
	}
	return strings.Join(lines, "\n")
}

func (o observation) describe(when string, d definition) (lines []string) {
	for _, v := range d.served() {
		refused := slices.DeleteFunc(slices.Clone(operations), func(op operation) bool { return o[v.name][op].refusal == nil })
		lines = append(lines, fmt.Sprintf("  %s, through %s: %s, refusing %q", when, v.name, text.ShowWhole([]any{o.view(v)["spec"], o.view(v)["status"]}), refused))
	}
	return lines
}

func (d definition) describe(when string) (lines []string) {
	for _, v := range d {
		lines = append(lines, fmt.Sprintf("%s %s served=%t storage=%t status=%t scale=%s %s",
			when, v.name, v.served, v.storage, v.hasStatus, text.ShowWhole(v.scale), text.ShowWhole(v.schema)))
	}
	return lines
}
