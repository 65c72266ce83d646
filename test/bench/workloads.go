package main

import (
	"context"
	"fmt"
	"os"

	"github.com/crdguard/crdguard/test/controlplane"
)

// workload is one job for crdguard and, where another tool does that job, the same for that peer.
type workload struct {
	name, peer string
	target     target
	commands   func(ctx context.Context, in *inputs) []command
}

func (w workload) prepare(ctx context.Context, in *inputs) ([]command, error) {
	in.stopPlane()
	in.err = nil
	commands := w.commands(ctx, in)
	return commands, in.err
}

const (
	kubectlValidate = "kubectl-validate"
	kubeconform     = "kubeconform"

	smallCRD = "cel-missing-has-guard/fixed.yaml"
)

var workloads = append([]workload{
	{"check-one", kubectlValidate, target{speedUp: 3}, func(_ context.Context, in *inputs) []command {
		return []command{in.crdguard("check", caseFile(smallCRD)), in.kubectlValidate(caseFile(smallCRD))}
	}},
	{"check-crds", kubectlValidate, target{speedUp: 7, peakBytes: 512 * mebibyte}, func(_ context.Context, in *inputs) []command {
		return []command{in.crdguard("check", in.corpus("crds")), in.kubectlValidate(in.corpus("crds")).failing()}
	}},
	alone("check-crds-10x", func(_ context.Context, in *inputs) command {
		return in.crdguard("check", in.tenfold(in.corpus("crds"), "crds-10x"))
	}),
	{"check-resources", kubeconform, target{speedUp: 2.5, peakBytes: 200 * mebibyte}, func(_ context.Context, in *inputs) []command {
		resources := in.corpus("resources")
		return []command{
			in.crdguard("check", "--crds", in.corpus("crds"), resources).failing(),
			in.kubeconform("-ignore-missing-schemas", resources).failing(),
		}
	}},
	checkRoutes(10, target{speedUp: 2.0 / 3}),
	checkRoutes(10000, target{speedUp: 2}),

	testOneSuite,
	testAllSuites,

	alone("diff-one", func(_ context.Context, in *inputs) command {
		return in.crdguard("diff", caseFile("upgrade-field-removed/old.yaml"), caseFile("upgrade-field-removed/crd.yaml")).failing()
	}),
	alone("diff-releases", func(_ context.Context, in *inputs) command {
		oldest, newest := in.releases()
		return in.crdguard("diff", oldest, newest).failing()
	}),
	alone("diff-releases-10x", func(_ context.Context, in *inputs) command {
		oldest, newest := in.releases()
		return in.crdguard("diff", in.tenfold(oldest, "old-10x"), in.tenfold(newest, "new-10x")).failing()
	}),
	diffRoutes(10),
	diffRoutes(10000).within(150 * mebibyte),

	previewRoutes(10),
	previewRoutes(10000).within(150 * mebibyte),

	alone("breaking-crds", func(_ context.Context, in *inputs) command {
		return in.crdguard("breaking", "--against", in.corpus("crds"), in.corpus("crds"))
	}),
	alone("breaking-releases", func(_ context.Context, in *inputs) command {
		oldest, newest := in.releases()
		return in.crdguard("breaking", "--against", oldest, newest).failing()
	}),
	alone("fix-crds", func(_ context.Context, in *inputs) command {
		return in.crdguard("check", "--diff", "--unsafe-fixes", in.corpus("crds")).failing()
	}),
	alone("sample-crds", func(_ context.Context, in *inputs) command { return in.crdguard("sample", "--full", in.corpus("crds")) }),

	alone("cost-one", func(_ context.Context, in *inputs) command { return in.crdguard("cost", caseFile(smallCRD)) }),
	alone("cost-crds", func(_ context.Context, in *inputs) command { return in.crdguard("cost", in.corpus("crds")) }),
	alone("cost-crds-10x", func(_ context.Context, in *inputs) command {
		return in.crdguard("cost", in.tenfold(in.corpus("crds"), "crds-10x"))
	}),

	alone("audit-one", func(ctx context.Context, in *inputs) command {
		return in.crdguard("audit", "--kubeconfig", in.cluster(ctx, caseFile(smallCRD), 0))
	}),
	alone("audit-crds", func(ctx context.Context, in *inputs) command {
		return in.crdguard("audit", "--kubeconfig", in.cluster(ctx, in.corpus("crds"), 0))
	}),
	auditRoutes(1000),
	auditRoutes(10000),

	migrateRoutes(500, target{}),
	migrateRoutes(10000, target{speedUp: 2, orBusyServer: true, peakBytes: 150 * mebibyte}),
}, growthWorkloads()...)

func alone(name string, prepare func(context.Context, *inputs) command) workload {
	return workload{name: name, commands: func(ctx context.Context, in *inputs) []command { return []command{prepare(ctx, in)} }}
}

func (w workload) within(peakBytes int64) workload {
	w.target.peakBytes = peakBytes
	return w
}

func checkRoutes(count int, aim target) workload {
	return workload{fmt.Sprint("check-routes-", count), kubeconform, aim, func(_ context.Context, in *inputs) []command {
		return []command{
			in.crdguard("check", "--crds", in.routeCRD(), in.routes(count)).printing(fmt.Sprint(count, " objects")),
			in.kubeconform(in.routes(count)).printing(fmt.Sprintf("Valid: %d,", count)),
		}
	}}
}

func diffRoutes(count int) workload {
	return alone(fmt.Sprint("diff-routes-", count), func(_ context.Context, in *inputs) command {
		return in.crdguard("diff", in.routeCRD(), in.narrowedRouteCRD(), "--objects", in.routes(count)).printing("no stored object is harmed")
	})
}

func previewRoutes(count int) workload {
	return alone(fmt.Sprint("preview-routes-", count), func(_ context.Context, in *inputs) command {
		// The routes name no kind for their backends: that is a default.
		return in.crdguard("preview", "--crds", in.routeCRD(), in.routes(count)).printing("kind: Service")
	})
}

func auditRoutes(count int) workload {
	return alone(fmt.Sprint("audit-routes-", count), func(ctx context.Context, in *inputs) command {
		return in.crdguard("audit", "--kubeconfig", in.cluster(ctx, in.routeCRD(), count)).printing(fmt.Sprint(count, " "))
	})
}

func (c command) failing() command {
	c.mayFail = true
	return c
}

func (c command) printing(text string) command {
	c.prints = text
	return c
}

func (in *inputs) crdguard(args ...string) command {
	return command{argv: append([]string{in.must(controlplane.Program("crdguard"))}, args...)}
}

// kubectlValidate is shown no cluster and a release that it has built in, so it fetches nothing.
func (in *inputs) kubectlValidate(path string) command {
	return command{
		argv:   []string{in.must(controlplane.Tool(kubectlValidate)), "--version=1.30", path},
		env:    []string{"KUBECONFIG=" + os.DevNull, "KUBERNETES_SERVICE_HOST="},
		prints: "OK",
	}
}

// kubeconform fetches nothing once it is given a location for schemas.
func (in *inputs) kubeconform(args ...string) command {
	location := in.jsonSchemas() + "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"
	return command{
		argv:   append([]string{in.must(controlplane.Tool(kubeconform)), "-strict", "-summary", "-schema-location", location}, args...),
		prints: "Summary:",
	}
}
