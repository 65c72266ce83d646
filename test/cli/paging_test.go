package cli_test

import (
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/test/controlplane"
)

func TestLargeObjectsComeInShortPagesAcrossACompaction(t *testing.T) {
	const count = 60
	plane := controlplane.New(t, controlplane.Options{APIServerFlags: []string{"--watch-cache=false", "--etcd-compaction-interval=1s"}})
	apply(t, plane, readCase("upgrade-field-removed/old.yaml"))
	store(t, plane, "Archive", count, func(int) string { return "{zone: " + strings.Repeat("x", 250<<10) + "}" })

	client, ctx := must(cluster.New(plane.Config)), t.Context()
	installed, _, err := crd.Decode(must(client.CRD(ctx, archives)), crd.NewestRelease)
	if err != nil {
		t.Fatal(err)
	}
	direct := dynamic.NewForConfigOrDie(plane.Config).Resource(runtimeschema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "archives"})
	var sizes []int
	for page, err := range client.Pages(ctx, installed, "v1", 500) {
		if sizes = append(sizes, len(must(page, err).Items)); len(sizes) > 1 {
			continue
		}
		// Once a later list has expired, so has the one that is under way.
		later := must(direct.List(ctx, metav1.ListOptions{Limit: 1})).GetContinue()
		eventually(t, "etcd is compacted", func() bool {
			_, err := direct.List(ctx, metav1.ListOptions{Limit: 1, Continue: later})
			return apierrors.IsResourceExpired(err)
		})
	}
	if want := slices.Repeat([]int{1}, count); !slices.Equal(sizes, want) {
		t.Errorf("the pages had %v objects, want %v", sizes, want)
	}
}
