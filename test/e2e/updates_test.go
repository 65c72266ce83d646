package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/crdguard/crdguard/test/controlplane"
)

var acceptCommand = regexp.MustCompile(`kubectl (annotate [\w. -]+ crdguard\.io/accept=(\w+)( --overwrite)?)`)

// accept runs the command that a denial prints.
func (c *cluster) accept(t *testing.T, denial answer) {
	t.Helper()
	c.kubectl(t, strings.Fields(acceptance(t, denial)[1])...)
}

func acceptance(t *testing.T, denial answer) []string {
	t.Helper()
	match := acceptCommand.FindStringSubmatch(fmt.Sprint(denial.err))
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
	unserved := strings.Replace(widgets(group, sizeAndZone), "served: true", "served: false", 1)
	c.accept(t, c.apply(t.Context(), unserved))
	must(t, c.apply(t.Context(), unserved).err)

	denial := c.remove(t.Context(), "widgets."+group)
	wantDenied(t, denial, "serve")
	c.accept(t, denial)
	must(t, c.remove(t.Context(), "widgets."+group).err)
}

func TestATokenAcceptsOnlyWhatItsReaderWasShown(t *testing.T) {
	c, ctx := sharedCluster(t), t.Context()

	t.Run("not the same loss from the storage version", func(t *testing.T) {
		const group = "versions.example.com"
		withBeta := func(stored, beta string) string {
			return widgets(group, stored) + fmt.Sprintf(`
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}`, beta)
		}
		c.populated(t, group)
		must(t, c.apply(ctx, withBeta(sizeAndZone, sizeAndZone)).err)
		denial := c.apply(ctx, withBeta(sizeAndZone, sizeOnly))
		wantDenied(t, denial, "v1beta1 spec.zone")
		c.accept(t, denial)
		must(t, c.apply(ctx, withBeta(sizeAndZone, sizeOnly)).err)
		wantDenied(t, c.apply(ctx, withBeta(sizeOnly, sizeOnly)), "v1 spec.zone")
	})

	t.Run("not another schema with a worse outcome", func(t *testing.T) {
		const group = "outcome.example.com"
		c.populated(t, group)
		denial := c.apply(ctx, widgets(group, sizeOnly+", zone: {type: integer}"))
		wantDenied(t, denial, "upgrade-object-invalid")
		c.accept(t, denial)
		wantDenied(t, c.apply(ctx, widgets(group, sizeOnly+", zone: {type: object}")), "spec.zone")
		wantDenied(t, c.apply(ctx, widgets(group, sizeOnly)), "upgrade-data-lost")
	})

	t.Run("not many more objects", func(t *testing.T) {
		const group = "more.example.com"
		c.populated(t, group)
		c.accept(t, c.remove(ctx, "widgets."+group))
		must(t, c.remove(ctx, "widgets."+group, dryRun).err)
		for i := range 50 {
			c.store(t, widgets(group, sizeAndZone), widget(group, fmt.Sprintf("later-%d", i)))
		}
		denial := c.remove(ctx, "widgets."+group)
		wantDenied(t, denial, "delete 51 ")
		c.accept(t, denial)
		must(t, c.remove(ctx, "widgets."+group).err)
	})

	t.Run("nothing, if it is of the first release", func(t *testing.T) {
		const group = "earlier.example.com"
		c.populated(t, group)
		c.kubectl(t, "annotate", "crd", "widgets."+group, "crdguard.io/accept=t0123456789ab")
		wantDenied(t, c.apply(ctx, widgets(group, sizeOnly)), "earlier format", "--overwrite")
	})

	t.Run("the token of diff holds for any number of objects", func(t *testing.T) {
		const group = "fleet.example.com"
		c.populated(t, group)
		folder := t.TempDir()
		for name, properties := range map[string]string{"old.yaml": sizeAndZone, "new.yaml": sizeOnly} {
			must(t, os.WriteFile(filepath.Join(folder, name), []byte(widgets(group, properties)), 0o600))
		}
		program, err := controlplane.Program("crdguard")
		must(t, err)
		report, _ := controlplane.Run(exec.CommandContext(ctx, program, "diff", "-o", "json", filepath.Join(folder, "old.yaml"), filepath.Join(folder, "new.yaml")))
		c.accept(t, answer{err: errors.New(report.Stdout)})
		must(t, c.apply(ctx, widgets(group, sizeOnly)).err)
	})
}
