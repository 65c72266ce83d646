package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/pkg/upgrade"
)

func TestMain(m *testing.M) {
	retryDelays = make([]time.Duration, len(retryDelays))
	os.Exit(m.Run())
}

// listBody answers a request as an API server lists custom resources, with the metadata last. The objects
// are named by their index, and have the given sizes.
func listBody(sizes []int, request *http.Request) string {
	limit, _ := strconv.Atoi(request.FormValue("limit"))
	start, _ := strconv.Atoi(request.FormValue("continue"))
	end := min(start+limit, len(sizes))
	var items []string
	for i := start; i < end; i++ {
		items = append(items, fmt.Sprintf(`{"metadata":{"name":"%d"},"big":9007199254740993,"text":"%s"}`, i, strings.Repeat("x", sizes[i])))
	}
	metadata := "{}"
	if end < len(sizes) {
		metadata = fmt.Sprintf(`{"continue":"%d","remainingItemCount":%d}`, end, len(sizes)-end)
	}
	return `{"apiVersion":"a/v1","items":[` + strings.Join(items, ",") + `],"kind":"AList","metadata":` + metadata + "}"
}

func listFrom(ctx context.Context, size int, handler http.HandlerFunc) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		server := httptest.NewServer(handler)
		defer server.Close()
		client, err := New(&rest.Config{Host: server.URL})
		if err != nil {
			panic(err)
		}
		client.pages(ctx, "things", client.rest.Get, size)(yield)
	}
}

func namesIn(list iter.Seq2[upgrade.Page, error]) (names []string, _ error) {
	for page, err := range list {
		if err != nil {
			return names, err
		}
		for _, item := range page.Items {
			names = append(names, (&unstructured.Unstructured{Object: item}).GetName())
		}
	}
	return names, nil
}

func indexes(count int) (names []string) {
	for i := range count {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

func TestLargeObjectsAfterTinyOnesComeOneToAPage(t *testing.T) {
	sizes := append(make([]int, firstLimit), slices.Repeat([]int{700 << 10}, 12)...)
	left := int64(len(sizes))
	for page, err := range listFrom(t.Context(), 500, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, listBody(sizes, r)) }) {
		if err != nil {
			t.Fatal(err)
		}
		if left < int64(len(sizes)) && len(page.Items) != 1 {
			t.Errorf("a page has %d large objects", len(page.Items))
		}
		left -= int64(len(page.Items))
		if page.Remaining != left || page.Items[0]["big"] != int64(9007199254740993) {
			t.Errorf("%d objects remain, want %d; the number is %v", page.Remaining, left, page.Items[0]["big"])
		}
	}
	if left != 0 {
		t.Errorf("%d objects were not listed", left)
	}
}

func TestAnEndlessResponseIsReadOnlyAsFarAsItIsUsed(t *testing.T) {
	var written atomic.Int64
	item := `{"text":"` + strings.Repeat("x", 1<<20) + `"},`
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for _, err := io.WriteString(w, `{"items":[`); err == nil; _, err = io.WriteString(w, item) {
			written.Add(1)
		}
	}
	for page, err := range listFrom(t.Context(), 500, endless) {
		if err != nil || len(page.Items) != 1 || page.Remaining != unknownCount {
			t.Fatalf("got %d objects with %d remaining, and %v", len(page.Items), page.Remaining, err)
		}
		time.Sleep(200 * time.Millisecond) // Time for the reader to go too far, if it would.
		break
	}
	// The sockets' buffers hold some too.
	if mebibytes := written.Load(); mebibytes > 64 {
		t.Errorf("the server could send %d MiB", mebibytes)
	}
}

func TestPassingFaultsNeitherRepeatNorSkipAnObject(t *testing.T) {
	const failWithStatus, succeed = -1, 100
	// The other values are the percentage of the body after which it ends.
	outcomes := rapid.SliceOfN(rapid.SampledFrom([]int{failWithStatus, 0, 30, 70, 99, succeed, succeed}), 12, 12)
	allSizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 10, 100 << 10}), 0, 30)
	for seed := range 40 {
		sizes, plan := allSizes.Example(seed), outcomes.Example(seed)
		var requests atomic.Int64
		names, err := namesIn(listFrom(t.Context(), 1+seed, func(w http.ResponseWriter, r *http.Request) {
			outcome := succeed
			if n := int(requests.Add(1)); n < len(plan) && n%len(retryDelays) != 0 {
				outcome = plan[n]
			}
			if outcome == failWithStatus {
				http.Error(w, "etcdserver: leader changed", http.StatusInternalServerError)
				return
			}
			body := listBody(sizes, r)
			_, _ = io.WriteString(w, body[:len(body)*outcome/100])
		}))
		if err != nil || !slices.Equal(names, indexes(len(sizes))) {
			t.Errorf("seed %d: listed %v of %d objects, and %v", seed, names, len(sizes), err)
		}
	}
}

func TestAnAnswerThatIsNoWholeListIsAnError(t *testing.T) {
	whole := `{"items":[{"a":1},{"a":2}],"metadata":{}}`
	bodies := []string{"{}", "[]", "<html>", `{"kind":"Status"}`, `{"items":[1]}`, `{"items":{}}`}
	for end := range len(whole) {
		bodies = append(bodies, whole[:end])
	}
	for _, body := range bodies {
		_, err := namesIn(listFrom(t.Context(), 5, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		if !errors.Is(err, ErrIncomplete) {
			t.Errorf("%q gave %v", body, err)
		}
	}
}

func TestOnlyAServerErrorIsTriedAgain(t *testing.T) {
	for code, want := range map[int]int{http.StatusServiceUnavailable: 1 + len(retryDelays), http.StatusForbidden: 1, http.StatusGone: 1} {
		var requests atomic.Int64
		_, err := namesIn(listFrom(t.Context(), 5, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(code)
		}))
		status, answered := errors.AsType[*apierrors.StatusError](err)
		if !answered || int(status.ErrStatus.Code) != code || int(requests.Load()) != want {
			t.Errorf("%d gave %v after %d requests, want %d", code, err, requests.Load(), want)
		}
	}
}

func TestAListEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := namesIn(listFrom(ctx, 5, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"items":[`)
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
