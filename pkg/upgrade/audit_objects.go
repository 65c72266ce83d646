package upgrade

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/validation"
)

// objectAudit sums up the findings about one CRD's objects, one for each cause.
type objectAudit struct {
	installed *crd.CRD
	store     Store
	allNames  bool

	read       int
	byCause    map[check.Identity]*summedFinding
	unreadable []check.Finding
}

// summedFinding is the finding about the first object with a fault, and the count of all that have it.
type summedFinding struct {
	check.Finding
	objects tally.Objects
}

func newObjectAudit(installed *crd.CRD, store Store, allNames bool) *objectAudit {
	return &objectAudit{installed: installed, store: store, allNames: allNames, byCause: map[check.Identity]*summedFinding{}}
}

// run validates the objects in one version. Where a webhook converts, any other version can fail to be read too.
func (a *objectAudit) run(ctx context.Context) error {
	c := schema.Of(a.installed)
	served := c.Served()
	if len(served) == 0 {
		return errors.New("it serves no version")
	}
	if !c.ConvertsByWebhook() {
		served = served[:1]
	}
	for i, v := range served {
		list := a.readAll
		if i == 0 {
			list = a.validateAll
		}
		err := list(ctx, v)
		if f, ok := unreadable(v, err); ok {
			a.unreadable = []check.Finding{f}
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *objectAudit) readAll(ctx context.Context, v *schema.Version) error {
	for _, err := range a.store.Pages(ctx, a.installed, v.Name, pageSize) {
		if err != nil {
			return err
		}
	}
	return nil
}

// validateAll validates a page on each processor, and counts the results in the list's order.
func (a *objectAudit) validateAll(ctx context.Context, v *schema.Version) error {
	var running []chan validatedPage
	var listErr error
	for page, err := range a.store.Pages(ctx, a.installed, v.Name, pageSize) {
		if err != nil || ctx.Err() != nil {
			listErr = err
			break
		}
		result := make(chan validatedPage, 1)
		go func() { result <- validatePage(ctx, v.CRD, page.Items) }()
		running = append(running, result)
		if len(running) >= runtime.GOMAXPROCS(0) {
			a.count(<-running[0])
			running = running[1:]
		}
	}
	for _, result := range running {
		a.count(<-result)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return listErr
}

// validatedPage has the findings of each object that was validated in time.
type validatedPage struct {
	objects  []map[string]any
	findings [][]check.Finding
	// crash is the value of a panic, which only the engine's goroutine can turn into a finding.
	crash any
}

func validatePage(ctx context.Context, c *schema.CRD, objects []map[string]any) (page validatedPage) {
	defer func() { page.crash = recover() }()
	page.objects = objects
	for _, object := range objects {
		findings := append(validation.Stored(ctx, c, object), auditManagedFields(c, object)...)
		if ctx.Err() != nil {
			break
		}
		page.findings = append(page.findings, findings)
	}
	return page
}

func (a *objectAudit) count(page validatedPage) {
	if page.crash != nil {
		panic(page.crash)
	}
	for i, findings := range page.findings {
		a.read++
		for _, f := range findings {
			cause := f.Identity()
			cause.Object = check.Object{}
			sum, seen := a.byCause[cause]
			if seen {
				sum.Object, sum.Severity = nil, max(sum.Severity, f.Severity)
			} else {
				sum = &summedFinding{Finding: f, objects: tally.Objects{AllNames: a.allNames}}
				a.byCause[cause] = sum
			}
			sum.objects.Add(page.objects[i])
		}
	}
}

func (a *objectAudit) findings() []check.Finding {
	findings := slices.Clone(a.unreadable)
	for _, sum := range a.byCause {
		sum.Affected = sum.objects.Affected(a.read)
		findings = append(findings, sum.Finding)
	}
	return findings
}
