package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/test/checkout"
)

// upgradeCase is a folder of test/cases, moved to an API group of its own.
type upgradeCase struct {
	APIServer, Field, Severity string
	name, old, faulty, fixed   string
	object                     string
}

func upgradeCases(t *testing.T) []upgradeCase {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(checkout.Root(), "test", "cases", "upgrade-*"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("no upgrade cases: %v", err)
	}
	var cases []upgradeCase
	for _, folder := range folders {
		name := filepath.Base(folder)
		read := func(file string) string {
			text, err := os.ReadFile(filepath.Join(folder, file))
			must(t, err)
			return strings.ReplaceAll(string(text), "example.com", name+".example.com")
		}
		u := upgradeCase{name: name, old: read("old.yaml"), faulty: read("crd.yaml"), fixed: read("fixed.yaml"), object: read("object.yaml")}
		must(t, yaml.Unmarshal([]byte(read("case.yaml")), &u))
		cases = append(cases, u)
	}
	return cases
}

func TestUpgradeCases(t *testing.T) {
	c := sharedCluster(t)
	cases := upgradeCases(t)
	// The API server holds back the first objects of a new CRD for two seconds, which the cases can share.
	for _, u := range cases {
		must(t, c.apply(t.Context(), u.old).err)
	}
	for _, u := range cases {
		t.Run(u.name, func(t *testing.T) {
			c.store(t, u.old, u.object)
			// A safe form may add a rule that no stored object breaks, which is still news for manifests.
			atField := u.Field + ": crdguard "
			if a := c.apply(t.Context(), u.fixed, dryRun); a.err != nil || a.warned(atField) && !a.warned(atField, "no stored object is harmed") {
				t.Errorf("want the safe form admitted without a warning of harm at %q, got %s", u.Field, a)
			}

			write := func() answer { return c.apply(t.Context(), u.faulty) }
			if u.faulty == u.old {
				write = func() answer { return c.remove(t.Context(), parse(u.old).GetName()) }
			}
			switch a := write(); {
			case u.APIServer == "rejects":
				if !apierrors.IsInvalid(a.err) || !a.warned("crdguard error[", u.Field) {
					t.Errorf("want the API server's refusal with our explanation, got %s", a)
				}
			case u.Severity == "warning":
				wantWarned(t, a, "crdguard warning[", u.Field)
			default:
				wantDenied(t, a, u.Field, parse(u.object).GetName())
				c.accept(t, a)
				must(t, write().err)
			}
		})
	}
}

var acceptCommand = regexp.MustCompile(`kubectl (annotate [\w. -]+ crdguard\.io/accept=(\w+)( --overwrite)?)`)

// accept runs the command that a denial prints.
func (c *cluster) accept(t *testing.T, denial answer) {
	t.Helper()
	c.kubectl(t, strings.Fields(acceptance(t, denial)[1])...)
}

func acceptance(t *testing.T, denial answer) []string {
	t.Helper()
	match := acceptCommand.FindStringSubmatch(denial.err.Error())
	if match == nil {
		t.Fatalf("the denial has no command that accepts it: %v", denial.err)
	}
	return match
}

// populated installs widgets.GROUP with one object.
func (c *cluster) populated(tb testing.TB, group string) {
	tb.Helper()
	crd := widgets(group, sizeAndZone)
	wantClean(tb, c.apply(tb.Context(), crd))
	c.store(tb, crd, widget(group, "first"))
}

func TestAcceptToken(t *testing.T) {
	const group = "token.example.com"
	c, ctx := sharedCluster(t), t.Context()
	c.populated(t, group)

	dropZone, dropSize := widgets(group, sizeOnly), widgets(group, `zone: {type: string}`)
	denial := c.apply(ctx, dropZone)
	wantDenied(t, denial, "spec.zone", "default/first")
	if strings.Contains(denial.String(), secretZone) {
		t.Errorf("the denial shows a stored value: %s", denial)
	}

	annotated := func(token string) string {
		return strings.Replace(dropZone, "metadata: {", fmt.Sprintf("metadata: {annotations: {crdguard.io/accept: %q}, ", token), 1)
	}
	wantDenied(t, c.apply(ctx, annotated("wrong"), dryRun), "spec.zone")
	must(t, c.apply(ctx, annotated(acceptance(t, denial)[2]), dryRun).err)

	c.accept(t, denial)
	must(t, c.apply(ctx, dropZone, dryRun).err)
	other := c.apply(ctx, dropSize)
	wantDenied(t, other, "spec.size")
	wantDenied(t, c.remove(ctx, "widgets."+group))

	// The annotation now holds an earlier token, which the next command must replace.
	c.accept(t, other)
	must(t, c.apply(ctx, dropSize).err)
}

func TestOnlyABreakingUpdateLists(t *testing.T) {
	const group = "lists.example.com"
	c := sharedCluster(t)
	c.populated(t, group)
	before := c.metric(t, "crdguard_object_lists_total")
	wantClean(t, c.apply(t.Context(), widgets(group, sizeAndZone+`, colour: {type: string}`), dryRun))
	if got := c.metric(t, "crdguard_object_lists_total"); got != before {
		t.Errorf("a safe update made %v lists", got-before)
	}
	wantWarned(t, c.apply(t.Context(), widgets(group, smallerSize)), "spec.size")
	if got := c.metric(t, "crdguard_object_lists_total"); got == before {
		t.Error("a breaking update made no list")
	}
}

// Neither the reader role nor the API server has had time to learn of these CRDs.
func TestACRDCanBeChangedAndDeletedAtOnce(t *testing.T) {
	c := sharedCluster(t)
	var writers errgroup.Group
	for i := range 20 {
		writers.Go(func() error {
			group := fmt.Sprintf("fresh%d.example.com", i)
			if a := c.apply(t.Context(), widgets(group, sizeAndZone)); a.err != nil {
				return a.err
			}
			if a := c.apply(t.Context(), widgets(group, sizeOnly)); a.err != nil {
				return a.err
			}
			return c.remove(t.Context(), "widgets."+group).err
		})
	}
	must(t, writers.Wait())
}

func TestDeletingACRDThatServesNoVersion(t *testing.T) {
	const group = "unserved.example.com"
	c := sharedCluster(t)
	c.populated(t, group)
	must(t, c.apply(t.Context(), strings.Replace(widgets(group, sizeAndZone), "served: true", "served: false", 1)).err)

	denial := c.remove(t.Context(), "widgets."+group)
	wantDenied(t, denial, "serve")
	c.accept(t, denial)
	must(t, c.remove(t.Context(), "widgets."+group).err)
}
