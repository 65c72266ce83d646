package upgrading

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// refuseGizmos lets the dry run of the Gizmo CRD pass, calls before, and refuses the real write.
func (s *site) refuseGizmos(before func()) {
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if isRealWrite(request) && strings.Contains(request.URL.Path, "/gizmos.") {
			before()
			answerStatus(response, http.StatusForbidden, "Forbidden", "over quota")
			return
		}
		next.ServeHTTP(response, request)
	})
}

// asItWas returns a check that a CRD has the same spec, status, annotations and managers as now.
func (s *site) asItWas(name string) func() {
	state := func() object {
		installed := s.installed(name).Object
		delete(at(installed, "metadata"), "resourceVersion")
		delete(at(installed, "metadata"), "generation")
		installed["status"] = at(installed, "status")["storedVersions"]
		return installed
	}
	before := state()
	return func() {
		s.Helper()
		if diff := cmp.Diff(before, state()); diff != "" {
			s.Errorf("%s is not as it was (-before +after):\n%s", name, diff)
		}
	}
}

func failedWritePutsBack(s *site) {
	gadgets := ofKind(s.plain("v1", "v1"), "Gadget")
	s.install(gadgets, s.plain("v1", "v1"))
	s.populate(2)
	checks := []func(){s.unchanged(), s.asItWas(s.crdName()), s.asItWas("gadgets." + s.group)}

	s.refuseGizmos(func() {})
	input := s.file(ofKind(gadgets, "Gizmo"), withField(gadgets, "extra", object{"type": "string"}), s.plain("v2", "v2"))
	s.crdguard(1, "apply", input).says("over quota", "is as it was")
	for _, check := range checks {
		check()
	}
}

func putBackKeepsNewData(s *site) {
	s.install(s.plain("v1", "v1"))
	s.populate(1)
	var once sync.Once
	s.refuseGizmos(func() {
		once.Do(func() {
			if err := s.applyWidget("gitops", "v2", "late", object{"size": int64(9)}); err != nil {
				s.Error(err)
			}
		})
	})
	input := s.file(s.plain("v2", "v2"), ofKind(s.plain("v1", "v1"), "Gizmo"))
	s.crdguard(1, "apply", input).says("so that version has to stay", "Not finished")
	s.wantVersions("v1 v2 / v1 v2")
	before := s.values("v1")

	s.intercept(nil)
	s.crdguard(0, "apply", input)
	s.wantVersions("v2 / v2")
	s.wantValues("v2", before)
	s.wantTidy()
}

func writersRaceTheMigration(s *site) {
	const count = 12
	s.install(s.converted("v1", "v1"))
	s.populate(count)
	want := s.values("v1")

	// Each writer counts a label up through v1, and through v2 once v1 is gone. Only a write that was answered counts.
	ctx, stop := context.WithCancel(s.Context())
	var writers sync.WaitGroup
	written := make([]int, 2)
	for i := range written {
		writers.Go(func() {
			for ctx.Err() == nil {
				patch := fmt.Appendf(nil, `{"metadata": {"labels": {"count": "%d"}}}`, written[i]+1)
				for _, version := range []string{"v1", "v2"} {
					if _, err := s.widgets(version).Patch(s.Context(), fmt.Sprint("w", i), types.MergePatchType, patch, metav1.PatchOptions{}); err == nil {
						written[i]++
						break
					}
				}
			}
		})
	}
	// Others are changed, deleted and created between the migration's read and its write.
	var changeOnce, deleteOnce sync.Once
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if isRealWrite(request) && strings.HasSuffix(request.URL.Path, "/w4") {
			changeOnce.Do(func() {
				for _, name := range []string{"w4", "late"} {
					if err := s.applyWidget("gitops", "v1", name, object{"size": int64(44), "note": "raced"}); err != nil {
						s.Error(err)
					}
				}
			})
		}
		if isRealWrite(request) && strings.HasSuffix(request.URL.Path, "/w5") {
			deleteOnce.Do(func() { _ = s.widgets("v1").Delete(s.Context(), "w5", metav1.DeleteOptions{}) })
		}
		next.ServeHTTP(response, request)
	})
	defer writers.Wait()
	defer stop()
	s.crdguard(0, "apply", s.file(s.converted("v3", "v2", "v3")))
	stop()
	writers.Wait()

	s.wantVersions("v2 v3 / v3")
	got := s.values("v3")
	delete(want, "w5")
	for _, name := range []string{"w4", "late"} {
		if !cmp.Equal(got[name]["spec"], object{"size": int64(44), "note": "raced"}) {
			s.Errorf("%s has %v", name, got[name]["spec"])
		}
		want[name] = got[name]
	}
	for i, last := range written {
		want[fmt.Sprint("w", i)]["labels"] = map[string]string{"count": fmt.Sprint(last)}
	}
	s.wantValues("v3", want)
	for name := range want {
		s.must(s.applyWidget("gitops", "v3", name, object{"replicas": int64(1)}))
	}
}

// runUntilWrite kills crdguard with SIGKILL once the API server has made its write of that number, and before
// it learns so. It reports whether there were that many.
func (s *site) runUntilWrite(number int32, args ...string) bool {
	s.Helper()
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	var writes atomic.Int32
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if !isRealWrite(request) || writes.Add(1) != number {
			next.ServeHTTP(response, request)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), request)
		kill()
		<-request.Context().Done()
	})
	defer s.intercept(nil)
	output, err := s.command(ctx, args...).CombinedOutput()
	if err != nil && ctx.Err() == nil {
		s.Fatalf("%v:\n%s", err, output)
	}
	return err != nil
}

// stagedWrites is how many writes drop a stored version that has two objects: four stages with the tidying
// of each, the objects, and the trim.
const stagedWrites = 4*2 + 2 + 1

func killedAtEachWrite(parent *site) {
	for number := int32(1); number <= stagedWrites; number++ {
		parent.Run(fmt.Sprint(number), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, parent.plane, fmt.Sprint(parent.name, "-", number))
			s.install(s.converted("v1", "v1"))
			s.populate(2)
			before, input := s.values("v1"), s.file(s.converted("v3", "v2", "v3"))
			if !s.runUntilWrite(number, "apply", input) {
				s.Fatal("the upgrade made fewer writes")
			}

			// The cluster is usable meanwhile.
			s.wantValues("v2", before)
			s.eventually("a write", func() error { return s.applyWidget("gitops", "v2", "meanwhile", object{"replicas": int64(5)}) })
			before = s.values("v2")

			s.crdguard(0, "apply", input)
			s.wantVersions("v2 v3 / v3")
			s.wantValues("v3", before)
			s.wantTidy()
			s.must(s.applyWidget("gitops", "v3", "w0", object{"replicas": int64(7)}))
		})
	}
}

func killedAfterAnAcceptedLoss(s *site) {
	s.install(s.plain("v1", "v1"))
	s.populate(4)
	input, backup := s.file(withoutNote(s.plain("v2", "v2"), 0)), filepath.Join(s.TempDir(), "backup")
	args := []string{"apply", "--accept", s.crdguard(1, "apply", input).token(), "--backup", backup, input}
	// The runs end after serving both versions, after the move, and among the objects.
	for _, number := range []int32{1, 1, 2} {
		if !s.runUntilWrite(number, args...) {
			s.Fatal("the upgrade made fewer writes")
		}
	}
	s.crdguard(0, args...)
	s.wantVersions("v2 / v2")
	s.wantTidy()
	s.wantBackup(backup, 4)
}
