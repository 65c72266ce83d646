// Package certs keeps the webhook's serving certificate in a Secret that all replicas share, and its CA in the
// webhook configurations. There is no leader: every replica takes the same steps, and the first write wins.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Options names what a Keeper looks after.
type Options struct {
	Namespace, Secret, Service string
	// Configuration is the name of both the validating and the mutating webhook configuration.
	Configuration string
	Lifetime      time.Duration
}

// Watched narrows a manager's cache to the objects that the Keeper has the right to watch.
func (o Options) Watched() map[client.Object]cache.ByObject {
	named := func(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }
	watched := map[client.Object]cache.ByObject{
		&corev1.Secret{}: {Namespaces: map[string]cache.Config{o.Namespace: {}}, Field: named(o.Secret)},
	}
	for _, kind := range configurationKinds() {
		watched[kind] = cache.ByObject{Field: named(o.Configuration)}
	}
	return watched
}

// overlap is the time between the steps of a rotation.
func (o Options) overlap() time.Duration { return min(o.Lifetime/10, 5*time.Minute) }

// Keeper issues, rotates, publishes and serves the certificate.
type Keeper struct {
	options Options
	// client reads from the API server, not from a cache: a stale Secret would publish a stale CA.
	client  client.Client
	serving atomic.Pointer[tls.Certificate]

	// last is the Secret as it was last published, and since is when that began.
	last  *corev1.Secret
	since time.Time
}

// NewKeeper adds a Keeper to a manager whose cache was narrowed with options.Watched.
func NewKeeper(mgr manager.Manager, live client.Client, options Options) (*Keeper, error) {
	k := &Keeper{options: options, client: live, last: &corev1.Secret{}}
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
	// With nothing to watch yet there would be no event to start from.
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{})
		return nil
	})
	b := builder.ControllerManagedBy(mgr).Named("certificates").WatchesRawSource(atStart).WithOptions(controller.Options{
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	})
	for kind := range options.Watched() {
		b = b.Watches(kind, wake)
	}
	return k, b.Complete(k)
}

// GetCertificate is for tls.Config. It fails until a certificate has been published.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := k.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the serving certificate is not ready")
}

// Reconcile takes the rotation's next step, if one is due, and repairs what is published.
func (k *Keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return k.step(ctx) }); err != nil {
		k.since = time.Now()
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: k.options.overlap() / 4}, nil
}

func (k *Keeper) step(ctx context.Context) error {
	// Reading the configurations first makes a publish fail if a replica with a newer Secret got there before us.
	configurations, err := k.configurations(ctx)
	if err != nil {
		return err
	}
	secret, err := k.secret(ctx)
	if err != nil {
		return err
	}
	ring, err := k.rotate(ctx, secret)
	if err != nil {
		return err
	}
	changed := !sameData(secret.Data, k.last.Data)
	for _, configuration := range configurations {
		published, err := k.publish(ctx, configuration, secret.Data[bundleKey])
		if err != nil {
			return err
		}
		changed = changed || published
	}
	if changed {
		k.since = time.Now()
	}
	k.last = secret
	k.serving.Store(&ring.serving.Certificate)
	return nil
}

// secret reads the Secret, after putting an empty one in its place if it is gone.
func (k *Keeper) secret(ctx context.Context) (*corev1.Secret, error) {
	key, secret := client.ObjectKey{Namespace: k.options.Namespace, Name: k.options.Secret}, &corev1.Secret{}
	err := k.client.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		// RBAC can confine an apply to one name, but not a create. The old metadata keeps it part of its Helm release.
		empty := corev1apply.Secret(key.Name, key.Namespace).WithLabels(k.last.Labels).WithAnnotations(k.last.Annotations)
		err = k.client.Apply(ctx, empty)
		if err == nil {
			err = k.client.Get(ctx, key, secret)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	return secret, nil
}

// rotate advances the keyring in the Secret, and saves it if that changed it.
func (k *Keeper) rotate(ctx context.Context, secret *corev1.Secret) (keyring, error) {
	rot := rotation{
		dnsName: k.options.Service + "." + k.options.Namespace + ".svc", lifetime: k.options.Lifetime, now: time.Now(),
		settled: sameData(secret.Data, k.last.Data) && time.Since(k.since) >= k.options.overlap(),
	}
	ring := readKeyring(secret.Data, rot.dnsName, rot.now)
	if ring.serving == nil {
		// The Secret was deleted or damaged. Go on with what we serve, but replace it: that may be what was wanted.
		if remembered := readKeyring(k.last.Data, rot.dnsName, rot.now); remembered.serving != nil {
			ring, rot.forced = remembered, true
		}
	}
	ring, err := ring.advance(rot)
	if err != nil {
		return ring, fmt.Errorf("issuing a certificate: %w", err)
	}
	data, err := ring.data()
	if err != nil || sameData(data, secret.Data) {
		return ring, err
	}
	secret.Data = data
	if err := k.client.Update(ctx, secret); err != nil {
		return ring, fmt.Errorf("saving the certificate: %w", err)
	}
	log.FromContext(ctx).Info("Saved the certificates", "expires", ring.serving.Leaf.NotAfter, "trustedCAs", len(ring.trusted()))
	return ring, nil
}

func sameData(a, b map[string][]byte) bool { return maps.EqualFunc(a, b, bytes.Equal) }
