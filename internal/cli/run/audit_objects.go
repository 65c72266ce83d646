package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	objectPageSize = 500
	maxExamples    = 5
)

// storedObjects sums up the findings about one CRD's objects, one for each cause.
type storedObjects struct {
	checked int
	unread  bool
	causes  map[check.Identity]*check.Finding
	other   []check.Finding
}

// replay puts each stored object through its own CRD.
func (a *auditor) replay(ctx context.Context, installed *crd.CRD, stored *storedObjects) error {
	served := schema.Of(installed).Served()
	if len(served) == 0 {
		stored.giveUp(a.Engine, installed, "it serves no version", "")
		return nil
	}
	for page, err := range a.Cluster.PagesIn(ctx, a.Namespace, installed, served[0].Name, objectPageSize) {
		_, answered := errors.AsType[*apierrors.StatusError](err)
		switch {
		case apierrors.IsForbidden(err):
			stored.giveUp(a.Engine, installed, "this user may not list them", "grant list on "+installed.Name())
		case apierrors.IsNotFound(err):
			stored.giveUp(a.Engine, installed, "the API server does not serve the kind", "")
		case answered && !apierrors.IsUnauthorized(err), errors.Is(err, context.DeadlineExceeded):
			// A broken conversion webhook is a fault of this CRD, not of the connection.
			stored.giveUp(a.Engine, installed, errors.Unwrap(err).Error(), "")
		case err != nil:
			return err
		}
		for _, object := range page.Items {
			stored.add(a.Engine.Stored(installed, object))
		}
		a.progress(0, len(page.Items))
	}
	return nil
}

func (s *storedObjects) giveUp(e *engine.Engine, installed *crd.CRD, reason, help string) {
	finding := engine.ObjectsUnread.New(fmt.Sprintf("the stored objects were not checked: %s", reason))
	finding.CRD, finding.Help = installed.Name(), help
	s.unread, s.other = true, e.Apply([]check.Finding{finding})
}

// add counts one object and its findings.
func (s *storedObjects) add(findings []check.Finding) {
	s.checked++
	for _, finding := range findings {
		cause := finding.Identity()
		cause.Object = check.Object{}
		if s.causes == nil {
			s.causes = map[check.Identity]*check.Finding{}
		}
		sum := s.causes[cause]
		if sum == nil {
			first := finding
			sum, first.Affected = &first, &check.Affected{Examples: []string{}}
			s.causes[cause] = sum
		} else {
			sum.Object, sum.Severity = nil, max(sum.Severity, finding.Severity)
		}
		if sum.Affected.Count++; finding.Object != nil && len(sum.Affected.Examples) < maxExamples {
			sum.Affected.Examples = append(sum.Affected.Examples, path.Join(finding.Object.Namespace, finding.Object.Name))
		}
	}
}

func (s *storedObjects) findings() []check.Finding {
	findings := slices.Clone(s.other)
	for _, sum := range s.causes {
		sum.Affected.Checked = s.checked
		findings = append(findings, *sum)
	}
	return findings
}
