package admission

import (
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// minWeight stands for what even a small review costs, and so caps their number.
	minWeight = 256 << 10
	// maxBody is controller-runtime's limit: room for an old and a new object of the largest size.
	maxBody = 7 << 20
	// bodyTimeout keeps a caller that sends slowly from holding its place.
	bodyTimeout = 5 * time.Second
	// uidWithin is how far into a review its UID may stand. The API server writes it first.
	uidWithin = 64 << 10
	idleAfter = time.Second
)

// intake lets reviews in by size, before their bodies are read, and answers those that find no room in time.
// Left to time out, they would pass under failurePolicy: Ignore.
type intake struct {
	name     string
	next     http.Handler
	room     *semaphore.Weighted
	capacity int64
	patience time.Duration
	turnAway func() admission.Response

	active   atomic.Int64
	lastDone atomic.Pointer[time.Time]
}

func newIntake(name string, handler admission.HandlerFunc, capacity int64, patience time.Duration, turnAway func() admission.Response) *intake {
	in := &intake{
		name: name, next: Serve(name, handler), turnAway: turnAway,
		room: semaphore.NewWeighted(capacity), capacity: capacity, patience: patience,
	}
	in.lastDone.Store(&time.Time{})
	return in
}

func (in *intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	in.active.Add(1)
	defer func() {
		in.lastDone.Store(new(time.Now()))
		in.active.Add(-1)
	}()
	ctx, cancel := withAllowance(r, in.patience)
	defer cancel()

	weight := min(max(r.ContentLength, minWeight), in.capacity)
	if r.ContentLength < 0 {
		weight = min(maxBody, in.capacity)
	}
	admitted := queue(ctx, in.room, weight)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // only a connection can be slow
	if !admitted {
		in.shed(w, r)
		return
	}
	defer in.room.Release(weight)
	in.next.ServeHTTP(w, r.WithContext(ctx))
}

func (in *intake) idle() bool {
	return in.active.Load() == 0 && time.Since(*in.lastDone.Load()) >= idleAfter
}

// shed answers a review without holding it in memory.
func (in *intake) shed(w http.ResponseWriter, r *http.Request) {
	response := in.turnAway()
	response.UID = reviewUID(io.LimitReader(r.Body, uidWithin))
	// A caller that is still sending when the connection closes would lose the answer.
	_, _ = io.CopyN(io.Discard, r.Body, maxBody)
	evaluations.WithLabelValues(in.name, decisionOf(&response)).Inc()

	w.Header().Set("Content-Type", "application/json")
	err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Response: &response.AdmissionResponse,
	})
	if err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot answer a review", "webhook", in.name)
	}
}

// reviewUID returns request.uid, or nothing if the review is malformed.
func reviewUID(body io.Reader) types.UID {
	decoder := json.NewDecoder(body)
	var uid types.UID
	if enter(decoder, "request") && enter(decoder, "uid") && decoder.Decode(&uid) == nil {
		return uid
	}
	return ""
}

// enter opens the object that comes next, and stops before the value of one key.
func enter(decoder *json.Decoder, key string) bool {
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return false
	}
	for decoder.More() {
		if token, _ := decoder.Token(); token == key {
			return true
		}
		if decoder.Decode(&json.RawMessage{}) != nil {
			break
		}
	}
	return false
}
