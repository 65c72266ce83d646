package mutations_test

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

func testKubectl(w *workload) {
	w.send(w.manifest(), "apply")
	w.gains("[auto] alice via kubectl-client-side-apply: create app=shop:1")
	w.staysClean(w.manifest())

	w.send(w.manifest("image=shop:2"), "apply")
	w.gains("[auto] alice via kubectl-client-side-apply: image app=shop:2")
	w.staysClean(w.manifest("image=shop:2"))

	w.kubectl("set", "image", w.name(), "app=shop:3")
	w.gains("[auto] alice via kubectl-set: image app=shop:3")
	w.kubectl("set", "env", w.name(), "PASSWORD=second-secret")
	w.gains("[auto] alice via kubectl-set: app.env")
	w.edit("s/dnsPolicy: ClusterFirst/dnsPolicy: Default/")
	w.gains("[auto] alice via kubectl-edit: dnsPolicy")

	if w.kind != "DaemonSet" {
		w.kubectl("scale", w.name(), "--replicas=2")
	}
	w.kubectl("label", w.name(), "team=shop")
	w.kubectl("annotate", w.name(), "note=unrelated")
	w.gains()

	w.kubectl("rollout", "restart", w.name())
	w.gains("[auto] alice via kubectl-rollout: restart")

	annotated := w.kubectl("annotate", w.name(), "--overwrite", mutation.CauseAnnotation+"=JIRA-1")
	if w.kind == "Deployment" {
		w.causes[len(w.causes)-1] = "JIRA-1"
		w.gains()
	} else {
		w.warned(annotated, "will label the next revision")
		w.gains()
		w.kubectl("set", "image", w.name(), "app=shop:4")
		w.gains("JIRA-1")
	}
	w.kubectl("set", "image", w.name(), "app=shop:5")
	w.gains("[auto] alice via kubectl-set: image app=shop:5")

	// A rollback moves its revision to the end. Only a Deployment's takes a new cause.
	w.kubectl("rollout", "undo", w.name(), "--to-revision=2")
	cause := w.causes[1]
	if w.kind == "Deployment" {
		cause = "[auto] alice: image app=shop:2, app.env, dnsPolicy, annotations.kubectl.kubernetes.io/restartedAt"
	}
	w.causes = slices.Delete(w.causes, 1, 2)
	w.gains(cause)

	// A replace drops every annotation that the manifest lacks. It fails if the controller writes in between.
	cause = w.settled().GetAnnotations()[mutation.CauseAnnotation]
	w.eventually(func() error {
		_, err := w.try(w.manifest("image=shop:2"), "replace", "--filename=-")
		return err
	})
	w.gains()
	w.equal("the cause after a replace", w.settled().GetAnnotations()[mutation.CauseAnnotation], cause)

	w.kubectl("annotate", w.name(), mutation.CauseAnnotation+"-")
	w.equal("the cause after its removal", w.settled().GetAnnotations()[mutation.CauseAnnotation], "")
}

func testServerSide(w *workload) {
	w.send(w.manifest(), "apply", "--server-side")
	w.gains("[auto] alice via kubectl: create app=shop:1")
	w.staysClean(w.manifest(), "--server-side")

	changed := w.manifest("image=shop:2", "password=second-secret")
	w.send(changed, "apply", "--server-side")
	w.gains("[auto] alice via kubectl: image app=shop:2, app.env")
	w.staysClean(changed, "--server-side")

	// No manager owns a generated cause, so declaring one is no conflict.
	declared := w.manifest("image=shop:3", "cause=JIRA-1")
	w.send(declared, "apply", "--server-side")
	w.gains("JIRA-1")
	w.staysClean(declared, "--server-side")
}

func testDeclared(w *workload) {
	w.send(w.manifest("cause=JIRA-1"), "apply")
	w.gains("JIRA-1")
	w.staysClean(w.manifest("cause=JIRA-1"))

	w.warned(w.send(w.manifest("cause=JIRA-1", "image=shop:2"), "apply"), "repeats the last cause")
	w.gains("JIRA-1")
	w.equal("the warning", w.send(w.manifest("cause=JIRA-2", "image=shop:3"), "apply").Stderr, "")
	w.gains("JIRA-2")

	w.send(w.manifest("image=shop:4"), "apply")
	w.gains("[auto] alice via kubectl-client-side-apply: image app=shop:4")
}

func testHelm(w *workload) {
	upgrade := func(values ...string) { w.helm("upgrade", "--install", "shop", chart, w.values(values)) }
	upgrade()
	w.gains("[auto] alice via helm: create app=shop:1")
	w.writesNothing(func() { upgrade() })
	upgrade("image=shop:2", "password=second-secret")
	w.gains("[auto] alice via helm: image app=shop:2, app.env")
	upgrade("image=shop:3", "cause=JIRA-1")
	w.gains("JIRA-1")
	upgrade("image=shop:4")
	w.gains("[auto] alice via helm: image app=shop:4")

	subject := w.kubectl("get", "clusterrolebinding", w.namespace, "-o=jsonpath={.subjects[0].namespace}")
	w.equal("the namespace of the chart's subject", subject.Stdout, w.namespace)
}

func testPause(w *workload) {
	w.send(w.manifest(), "create")
	w.gains("[auto] alice via kubectl-create: create app=shop:1")
	during := func(commands ...string) {
		w.kubectl("rollout", "pause", w.name())
		for _, command := range commands {
			w.kubectl(strings.Fields(strings.Replace(command, "NAME", w.name(), 1))...)
			w.gains()
		}
		w.kubectl("rollout", "resume", w.name())
		w.equal("the marker after resuming", w.settled().GetAnnotations()[mutation.PendingAnnotation], "")
	}

	during()
	w.gains()
	during("set image NAME app=shop:2", "set env NAME PASSWORD=second-secret")
	w.gains("[auto] alice via kubectl-set: image app=shop:2; alice via kubectl-set: app.env")
	during("set image NAME app=shop:3", "annotate NAME --overwrite "+mutation.CauseAnnotation+"=JIRA-1", "set image NAME app=shop:4")
	w.gains("JIRA-1")
	w.kubectl("set", "image", w.name(), "app=shop:5")
	w.gains("[auto] alice via kubectl-set: image app=shop:5")
}
