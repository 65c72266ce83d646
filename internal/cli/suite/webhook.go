package suite

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"

	"github.com/crdguard/crdguard/internal/core/conversionreview"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// webhookTimeout is how long the API server waits for a conversion.
const webhookTimeout = 30 * time.Second

// WebhookConfig says how to reach a conversion webhook.
type WebhookConfig struct {
	URL string
	// CAFile replaces the system's roots, and ServerName the URL's host, in the check of the certificate.
	CAFile, ServerName string
}

// Webhook is a conversion webhook at a URL. It contacts nothing else: it uses no proxy and follows no redirect.
// It is safe for concurrent use.
type Webhook struct {
	url    string
	client *http.Client

	mu sync.Mutex
	// answered is set once a call has got status 200, and firstErr is the error of the first that has not.
	answered bool
	firstErr error
	// timeout ends all further calls, each of which could take as long.
	timeout error
}

// NewWebhook returns a webhook. It makes no request.
func NewWebhook(config WebhookConfig) (*Webhook, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("the conversion webhook's URL must be like https://localhost:9443/convert")
	}
	trust := &tls.Config{ServerName: config.ServerName, MinVersion: tls.VersionTLS12}
	if config.CAFile != "" {
		trust.RootCAs, err = cert.NewPool(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the conversion webhook's CA: %w", err)
		}
	}
	return &Webhook{url: config.URL, client: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: trust},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       webhookTimeout,
	}}, nil
}

// Close ends the idle connections.
func (w *Webhook) Close() { w.client.CloseIdleConnections() }

// Convert makes a Webhook an apiserver.Converter.
func (w *Webhook) Convert(ctx context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	accepted, _, err := w.convert(ctx, object, to)
	return accepted, err
}

// convert returns the object as the API server accepts it, and as the webhook wrote it. It leaves its own unchanged.
func (w *Webhook) convert(ctx context.Context, object map[string]any, to *schema.Version) (accepted, written map[string]any, _ error) {
	review, err := conversionreview.New(object, to)
	if err != nil {
		return nil, nil, err
	}
	if err := w.timedOut(); err != nil {
		return nil, nil, err
	}
	answer, err := w.post(ctx, review.Body)
	w.note(err)
	if err != nil {
		return nil, nil, err
	}
	defer answer.Close()
	written, err = review.ReadAnswer(answer)
	if err != nil {
		w.note(err)
		return nil, nil, err
	}
	accepted, err = review.Accept(written)
	return accepted, written, err
}

func (w *Webhook) post(ctx context.Context, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	response, err := w.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err // The URL can hold a secret.
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // The status says enough without it.
	return nil, fmt.Errorf("the answer has status %d: %s", response.StatusCode, text.Show(text.OneLine(string(start))))
}

func (w *Webhook) note(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		w.answered = true
	case os.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded):
		w.timeout = fmt.Errorf("the conversion webhook gave no answer in %s", webhookTimeout)
	case w.firstErr == nil:
		w.firstErr = err
	}
}

func (w *Webhook) timedOut() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.timeout
}

// unreachable returns an error if the calls so far say nothing about how the webhook converts.
func (w *Webhook) unreachable() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timeout == nil && !w.answered && w.firstErr != nil {
		return fmt.Errorf("call the conversion webhook: %w", w.firstErr)
	}
	return w.timeout
}
