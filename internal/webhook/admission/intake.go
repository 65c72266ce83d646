package admission

import (
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// maxBody is controller-runtime's limit. It has room for an old and a new object of the 3 MiB that the API server takes.
	maxBody = 7 << 20
	// bodyTimeout keeps a caller that sends slowly from holding its place.
	bodyTimeout = 5 * time.Second
)

// room limits the bodies that are in memory, by their bytes and by their number.
type room struct {
	*semaphore.Weighted
	capacity, minShare int64
}

func newRoom(bytes, reviews int64) *room {
	return &room{Weighted: semaphore.NewWeighted(bytes), capacity: bytes, minShare: bytes / reviews}
}

func (r *room) share(contentLength int64) int64 {
	if contentLength < 0 {
		contentLength = maxBody
	}
	return min(max(contentLength, r.minShare), r.capacity)
}

// intake lets reviews in by size, before their bodies are read, and answers those that find no room in time.
// Left to time out, they would pass under failurePolicy: Ignore.
type intake struct {
	name     string
	handler  admission.Handler
	turnAway func(error) admission.Response
	room     *room
	patience time.Duration
	stopping func() bool
}

func (in *intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := withTimeBudget(r, in.patience, in.stopping)
	defer cancel()

	share := in.room.share(r.ContentLength)
	err := queue(ctx, in.room.Weighted, share)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // only a connection can be slow
	if err != nil {
		answerUnread(w, r.WithContext(ctx), in.name, skimUID(r.Body), in.turnAway(err))
		return
	}
	defer in.room.Release(share)
	serve(w, r.WithContext(ctx), in.name, in.handler)
}

// skimUID reads the start of a review, where the API server puts its UID, and discards the rest.
// The UID is empty if the review is malformed.
func skimUID(body io.Reader) types.UID {
	const startBytes = 4 << 10
	var review struct {
		Request struct {
			UID types.UID `json:"uid"`
		} `json:"request"`
	}
	_ = json.UnmarshalRead(io.LimitReader(body, startBytes), &review) // what was decoded before the cut stays
	_, _ = io.CopyN(io.Discard, body, maxBody)
	return review.Request.UID
}
