package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	// An object can take a kilobyte or a megabyte, and a request can only be limited by count. So the first
	// asks for few, and each later one for as many as would fill responseBytes if they were like the last.
	// That spares the API server. Our own memory does not depend on it.
	firstLimit    = 5
	responseBytes = 4 << 20

	// batchBytes limits a batch of more than one object.
	batchBytes = 256 << 10
	// readAheadBytes limits the batches that wait for the consumer.
	readAheadBytes = 4 << 20
)

// retryDelays are short, since a conversion webhook that is down gives the same 500 as a passing fault.
var retryDelays = []time.Duration{100 * time.Millisecond, 300 * time.Millisecond, 900 * time.Millisecond}

// batch is some objects of one response, as JSON.
type batch struct {
	items []jsontext.Value
	bytes int
	// end is the response's metadata, in its last batch.
	end *metav1.ListMeta
	// mayRepeat is set once a response has broken off, after which an object can come a second time.
	mayRepeat bool
}

// weight is the batch's share of readAheadBytes.
func (b batch) weight() int64 { return int64(min(b.bytes, readAheadBytes)) }

// lister makes the requests of one list, and sends what they bring to batches.
type lister struct {
	request  func() *rest.Request
	maxLimit int

	batches chan batch
	// readAhead is acquired for each batch that is sent, and released by whoever receives it.
	readAhead *semaphore.Weighted

	// limit and token are the parameters of the next request.
	limit     int
	token     string
	brokenOff bool
}

func newLister(request func() *rest.Request, maxLimit int) *lister {
	maxLimit = max(maxLimit, 1)
	return &lister{
		request: request, maxLimit: maxLimit, limit: min(maxLimit, firstLimit),
		batches: make(chan batch, min(maxLimit, readAheadBytes/batchBytes)), readAhead: semaphore.NewWeighted(readAheadBytes),
	}
}

func (l *lister) run(ctx context.Context) error {
	retries := 0
	for {
		err := l.readResponse(ctx)
		resume := resumeToken(err)
		switch {
		case err == nil && l.token == "":
			return nil
		case err == nil:
			retries = 0
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case resume != "" && resume != l.token:
			l.token = resume
		case mayPass(err) && retries < len(retryDelays):
			select {
			case <-time.After(retryDelays[retries]):
				retries++
			case <-ctx.Done():
				return err
			}
		default:
			return err
		}
	}
}

// readResponse makes one request, and sets the parameters of the next.
func (l *lister) readResponse(ctx context.Context) error {
	body, err := l.request().Param("limit", strconv.Itoa(l.limit)).Param("continue", l.token).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // Nothing was written.

	var pending batch
	var items, bytes int
	metadata, err := readList(body, func(item jsontext.Value) error {
		// A full batch waits for the next item, so that the last one is never empty.
		if len(pending.items) > 0 && pending.bytes+len(item) > batchBytes {
			if err := l.send(ctx, pending); err != nil {
				return err
			}
			pending = batch{}
		}
		pending.items = append(pending.items, item.Clone())
		pending.bytes += len(item)
		items++
		bytes += len(item)
		return nil
	})
	if err != nil {
		// A slow consumer can make a long response time out. Asking for what did arrive gets past that.
		l.brokenOff, l.limit = true, max(items, 1)
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	l.token = metadata.Continue
	if items > 0 {
		l.limit = min(l.maxLimit, max(1, responseBytes/(bytes/items)))
	}
	pending.end = metadata
	return l.send(ctx, pending)
}

func (l *lister) send(ctx context.Context, b batch) error {
	if err := l.readAhead.Acquire(ctx, b.weight()); err != nil {
		return err
	}
	b.mayRepeat = l.brokenOff
	select {
	case l.batches <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ErrIncomplete is the error of a response that began well and did not turn out to be a whole list.
var ErrIncomplete = errors.New("the answer is not a whole list")

// mayPass reports whether the same request could succeed a moment later.
func mayPass(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.ErrStatus.Code >= http.StatusInternalServerError
	}
	return errors.Is(err, ErrIncomplete) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// resumeToken returns the token with which a list goes on after etcd has compacted its snapshot away.
func resumeToken(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
		return status.ErrStatus.Continue
	}
	return ""
}
