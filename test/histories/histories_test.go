package histories

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/seeded"
)

// sideBySide is how many histories run at once. They spend most of their time waiting for the API server.
const sideBySide = 16

func TestAnUpdateIsDeniedExactlyIfItDoesHarm(t *testing.T) {
	count, err := strconv.ParseUint(cmp.Or(os.Getenv("CRDGUARD_HISTORIES"), "16"), 10, 64)
	if err != nil {
		t.Fatalf("CRDGUARD_HISTORIES: %v", err)
	}
	// A watch cache would be built again for each version after each update.
	plane := controlplane.New(t, controlplane.Options{APIServerFlags: []string{"--watch-cache=false"}})
	config := dynamic.ConfigFor(plane.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	api, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := cluster.New(plane.Config)
	if err != nil {
		t.Fatal(err)
	}
	release, err := reader.Release(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	var (
		mutex    sync.Mutex
		outcomes = map[outcome]int{}
		group    errgroup.Group
	)
	group.SetLimit(sideBySide)
	for seed := seeded.First; seed < seeded.First+count; seed++ {
		h := &history{
			server: server{ctx: t.Context(), api: api, group: fmt.Sprintf("seed%d.example.com", seed)},
			dice:   newDice(seed), cluster: reader, release: release,
			storedIn: map[string]string{}, observed: map[string]observation{},
		}
		report := func(update int, r review) {
			mutex.Lock()
			defer mutex.Unlock()
			result := r.outcome()
			outcomes[result]++
			if result.isWrong() {
				t.Errorf("seed %d, update %d: %s\n%s", seed, update, result, r)
			} else if result.isLimit() {
				t.Logf("seed %d, update %d: %s\n%s", seed, update, result, r)
			}
		}
		group.Go(func() error {
			if err := h.run(report); err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
	for _, result := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[result], result)
	}
	if least := int(count); count >= sideBySide && (outcomes[deniedHarm] < least/2 || outcomes[admittedHarmless] < least) {
		t.Errorf("too few harmful or harmless updates to tell anything: %v", outcomes)
	}
}
