package mutation_test

import (
	"cmp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/internal/core/mutation"
	"github.com/crdguard/crdguard/test/seeded"
)

// state is a workload in few words. The zero value is a Deployment with no annotations.
type state struct {
	kind, image, cause string
	// owner is the "manager/operation" that owns the cause.
	owner           string
	pending, paused bool
}

func (s state) object() object {
	annotations := object{}
	if s.cause != "" {
		annotations[mutation.CauseAnnotation] = s.cause
	}
	if s.pending {
		annotations[mutation.PendingAnnotation] = "true"
	}
	metadata := object{"annotations": annotations}
	if manager, operation, owned := strings.Cut(s.owner, "/"); owned {
		metadata["managedFields"] = []any{object{
			"manager": manager, "operation": operation,
			"fieldsV1": object{"f:metadata": object{"f:annotations": object{"f:" + mutation.CauseAnnotation: object{}}}},
		}}
	}
	return object{
		"apiVersion": "apps/v1", "kind": cmp.Or(s.kind, "Deployment"), "metadata": metadata,
		"spec": object{"paused": s.paused, "template": object{"spec": object{
			"containers": []any{object{"name": "app", "image": cmp.Or(s.image, "shop:1")}},
		}}},
	}
}

func stampOf(workload object) (cause string, pending bool) {
	annotations := (&unstructured.Unstructured{Object: workload}).GetAnnotations()
	_, pending = annotations[mutation.PendingAnnotation]
	return annotations[mutation.CauseAnnotation], pending
}

func TestChangeCause(t *testing.T) {
	const (
		set      = "StatefulSet"
		earlier  = "[auto] bob via helm: app.env"
		newImage = "[auto] alice via kubectl-set: image app=shop:2"
	)
	for name, test := range map[string]struct {
		old, next      state
		create         bool
		manager        string
		cause, warning string
		pending        bool
	}{
		"create":                    {create: true, cause: "[auto] alice via kubectl-set: create app=shop:1"},
		"create from an export":     {create: true, next: state{cause: earlier, pending: true}, cause: "[auto] alice via kubectl-set: create app=shop:1"},
		"create with a human cause": {create: true, next: state{kind: set, cause: "J-1", owner: "kubectl-create/Update"}, cause: "J-1"},
		"new image":                 {old: state{cause: earlier}, next: state{cause: earlier, image: "shop:2"}, cause: newImage},

		"declared by an Apply":          {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2", owner: "kubectl/Apply"}, cause: "J-1", warning: "repeats"},
		"declared by client-side apply": {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2", owner: "kubectl-client-side-apply/Update"}, cause: "J-1", warning: "repeats"},
		"declared by replace":           {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2", owner: "kubectl-replace/Update"}, cause: "J-1", warning: "repeats"},
		"declared by Helm, and changed": {old: state{cause: "J-1"}, next: state{cause: "J-2", image: "shop:2", owner: "helm/Update"}, cause: "J-2"},
		"declared is never pending":     {old: state{kind: set}, next: state{kind: set, cause: "J-1", owner: "helm/Update"}, cause: "J-1"},
		"a rollback declares nothing":   {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2", owner: "kubectl/Update"}, cause: newImage},
		"nor does one on Windows":       {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2", owner: "kubectl.exe/Update"}, cause: newImage},
		"generated is never declared":   {old: state{cause: earlier}, next: state{cause: earlier, image: "shop:2", owner: "helm/Apply"}, cause: newImage},

		"annotate a Deployment":      {old: state{cause: earlier}, next: state{cause: "J-1"}, cause: "J-1"},
		"annotate a StatefulSet":     {old: state{kind: set}, next: state{kind: set, cause: "J-1"}, cause: "J-1", pending: true, warning: "next revision"},
		"human cause removed":        {old: state{kind: set, cause: "J-1", pending: true}, next: state{kind: set, pending: true}},
		"removed by annotate":        {old: state{cause: earlier}, manager: "kubectl-annotate"},
		"dropped by a replace":       {old: state{cause: earlier}, cause: earlier},
		"marker dropped":             {old: state{kind: set, cause: "J-1", pending: true}, next: state{kind: set, cause: "J-1"}, cause: "J-1", pending: true},
		"stale export applied":       {old: state{cause: newImage}, next: state{cause: earlier}, cause: newImage},
		"export applied to no cause": {next: state{cause: earlier}},

		"new human cause with the change": {old: state{cause: earlier}, next: state{cause: "J-1", image: "shop:2"}, cause: "J-1"},
		"pending human cause is used":     {old: state{kind: set, cause: "J-1", pending: true}, next: state{kind: set, cause: "J-1", pending: true, image: "shop:2"}, cause: "J-1"},
		"used human cause is replaced":    {old: state{cause: "J-1"}, next: state{cause: "J-1", image: "shop:2"}, cause: newImage},
		"rollback brings back a marker":   {old: state{cause: "J-1"}, next: state{cause: "J-1", pending: true, image: "shop:2"}, cause: newImage},

		"pause":                 {old: state{cause: earlier}, next: state{cause: earlier, paused: true}, cause: earlier},
		"first change in pause": {old: state{cause: earlier, paused: true}, next: state{cause: earlier, paused: true, image: "shop:2"}, cause: newImage, pending: true},
		"second change in pause": {
			old: state{cause: earlier, paused: true, pending: true}, next: state{cause: earlier, paused: true, pending: true, image: "shop:2"},
			cause: earlier + "; alice via kubectl-set: image app=shop:2", pending: true,
		},
		"change and resume at once": {
			old: state{cause: earlier, paused: true, pending: true}, next: state{cause: earlier, pending: true, image: "shop:2"},
			cause: earlier + "; alice via kubectl-set: image app=shop:2",
		},
		"annotate in pause":          {old: state{cause: earlier, paused: true, pending: true}, next: state{cause: "J-1", paused: true, pending: true}, cause: "J-1", pending: true},
		"resume":                     {old: state{cause: earlier, paused: true, pending: true}, next: state{cause: earlier, pending: true}, cause: earlier},
		"resume with declared cause": {old: state{cause: earlier, paused: true, pending: true}, next: state{cause: "J-1", pending: true, owner: "helm/Apply"}, cause: "J-1"},
	} {
		t.Run(name, func(t *testing.T) {
			old, next := test.old.object(), test.next.object()
			if test.create {
				old = nil
			}
			result := mutation.ChangeCause(next, old, mutation.Author{User: "alice", Manager: cmp.Or(test.manager, "kubectl-set")})
			if cause, pending := stampOf(applied(next, result)); cause != test.cause || pending != test.pending {
				t.Errorf("cause %q, pending %t; want %q, %t", cause, pending, test.cause, test.pending)
			}
			if warning := strings.Join(result.Warnings, "\n"); (warning == "") != (test.warning == "") || !strings.Contains(warning, test.warning) {
				t.Errorf("warning %q, want %q", warning, test.warning)
			}
		})
	}
}

func TestChangeCauseLeavesAlone(t *testing.T) {
	for name, text := range map[string]string{
		"a controlled workload": "{apiVersion: apps/v1, kind: Deployment, metadata: {ownerReferences: [{}, {controller: true}]}}",
		"full annotations":      "{apiVersion: apps/v1, kind: Deployment, metadata: {annotations: {a: " + strings.Repeat("x", 256<<10-20) + "}}}",
		"kube-system":           "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kube-system}}",
		"a ReplicaSet":          "{apiVersion: apps/v1, kind: ReplicaSet}",
		"another group":         "{apiVersion: example.com/v1, kind: Deployment}",
	} {
		if result := mutation.ChangeCause(parse(t, text), nil, mutation.Author{}); len(result.Edits)+len(result.Warnings) > 0 {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}

func TestAuthor(t *testing.T) {
	for author, want := range map[mutation.Author]string{
		{User: "alice"}:                  "[auto] alice: create app=shop:1",
		{Manager: "helm"}:                "[auto] via helm: create app=shop:1",
		{}:                               "[auto] create app=shop:1",
		{User: "a\n\x1b[2J\u202eb"}:      "[auto] a??[2J?b: create app=shop:1",
		{User: strings.Repeat("é", 999)}: "[auto] " + strings.Repeat("é", 125) + "...: create app=shop:1",
	} {
		workload := state{}.object()
		if got, _ := stampOf(applied(workload, mutation.ChangeCause(workload, nil, author))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	const (
		app       = "spec: {containers: [{name: app, image: a}]}"
		restarted = app + ", metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "
	)
	memory := func(amount string) string {
		return "spec: {containers: [{name: app, resources: {limits: {memory: " + amount + "}}}]}"
	}
	for _, test := range []struct{ kind, old, next, want string }{
		{old: app, next: "spec: {containers: [{name: app, image: b, env: [{name: KEY, value: secret}], args: [secret]}]}", want: "image app=b, app.args, app.env"},
		{
			old:  "spec: {containers: [{name: a, image: a}], initContainers: [{name: b, image: b}]}",
			next: "spec: {containers: [{name: a, image: c}], initContainers: [{name: b, image: d}], volumes: [{}]}",
			want: "image a=c, b=d, volumes",
		},
		{old: app, next: "spec: {containers: [{name: proxy, image: p}]}", want: "add proxy=p, remove app"},
		{old: "spec: {containers: [{name: a}, {name: b}]}", next: "spec: {containers: [{name: b}, {name: a}]}", want: "reorder containers"},
		{old: "spec: {}", next: "spec: {serviceAccount: a, serviceAccountName: a}", want: "serviceAccountName"},
		{old: app, next: app + ", metadata: {labels: {tier: secret}, annotations: {checksum/config: secret}}", want: "annotations.checksum/config, labels.tier"},
		{old: app, next: app + ", metadata: {name: a}", want: "template"},
		{old: app, next: restarted + "'2026-01-01T10:00:00Z'}}", want: "restart"},
		{old: restarted + "'2026-01-01T10:00:00Z'}}", next: restarted + "'2026-01-01T11:00:00+02:00'}}", want: "annotations.kubectl.kubernetes.io/restartedAt"},
		{old: memory("1Gi"), next: memory("2Gi"), want: "app.resources"},
		{old: memory("1Gi"), next: memory("'1073741824'")},
		{old: memory("1k"), next: memory("'1e3'")},
		{old: memory("1Gi"), next: memory("'1073741824'"), kind: "DaemonSet", want: "app.resources"},
		{old: memory("1Gi"), next: memory("'1e-999999999'"), want: "app.resources"},
		{old: app, next: "spec: {containers: [{name: app, image: " + strings.Repeat("x", 300) + "}]}", want: "image app=" + strings.Repeat("x", 243) + "..."},
	} {
		head := "{apiVersion: apps/v1, kind: " + cmp.Or(test.kind, "Deployment") + ", spec: {template: {"
		next := parse(t, head+test.next+"}}}")
		cause, _ := stampOf(applied(next, mutation.ChangeCause(next, parse(t, head+test.old+"}}}"), mutation.Author{})))
		if got := strings.TrimPrefix(cause, mutation.GeneratedPrefix); got != test.want {
			t.Errorf("from %s\nto %s\ngot %q, want %q", test.old, test.next, got, test.want)
		}
	}
}

// TestAnyHistory sends a workload through any series of writes, each stored as mutated.
func TestAnyHistory(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		current := state{kind: rapid.SampledFrom([]string{"Deployment", "StatefulSet", "DaemonSet"}).Draw(t, "kind")}
		var stored object
		for range 30 {
			next := current
			if rapid.Bool().Draw(t, "new image") {
				next.image = "shop:" + rapid.StringN(0, 300, -1).Draw(t, "tag")
			}
			if rapid.IntRange(0, 3).Draw(t, "touch annotations") == 0 {
				next.cause = rapid.SampledFrom([]string{"", "J-1", "J-2", "[auto] forged"}).Draw(t, "cause")
				next.owner = rapid.SampledFrom([]string{"", "kubectl-annotate/Update", "helm/Apply"}).Draw(t, "owner")
				next.pending = rapid.Bool().Draw(t, "marker")
			}
			next.paused = next.kind == "Deployment" && rapid.IntRange(0, 3).Draw(t, "paused") > 0
			author := mutation.Author{
				User:    rapid.StringN(0, 200, -1).Draw(t, "user"),
				Manager: rapid.SampledFrom([]string{"", "kubectl-annotate", "helm"}).Draw(t, "manager"),
			}

			admitted := applied(next.object(), mutation.ChangeCause(next.object(), stored, author))
			if again := mutation.ChangeCause(admitted, stored, author); len(again.Edits) > 0 {
				t.Fatalf("a second call edits again: %+v", again.Edits)
			}
			if noOp := mutation.ChangeCause(admitted, admitted, author); len(noOp.Edits)+len(noOp.Warnings) > 0 {
				t.Fatalf("a write that changes nothing gets %+v", noOp)
			}
			cause, pending := stampOf(admitted)
			newRevision := stored == nil || cmp.Or(next.image, "shop:1") != cmp.Or(current.image, "shop:1")
			switch generated := strings.HasPrefix(cause, mutation.GeneratedPrefix); {
			case newRevision && cause == "":
				t.Fatal("a revision has no cause")
			case !newRevision && generated && cause != current.cause:
				t.Fatalf("history is rewritten to %q", cause)
			case strings.Contains(cause, "forged"):
				t.Fatal("a cause that only looks generated is kept")
			case utf8.RuneCountInString(cause) > 512 || strings.ContainsFunc(cause, func(r rune) bool { return !unicode.IsPrint(r) }):
				t.Fatalf("the cause is too long or not printable: %q", cause)
			case pending && next.kind == "Deployment" && !next.paused:
				t.Fatal("a running Deployment has a pending cause")
			}
			next.cause, next.pending = cause, pending
			current, stored = next, admitted
		}
	})
}
