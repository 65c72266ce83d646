package secretpath

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/fields"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	maxOverlap = 30 * time.Second
	// stepTimeout makes a connection that hangs count as an outage.
	stepTimeout = 10 * time.Second
)

var published = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "crdguard_secret_path_published",
	Help: "1 if the webhook configuration has a secret path that this replica can read and replace.",
})

// Options says where a Keeper publishes the path, and for how long.
type Options struct {
	// Configuration is the name of the ValidatingWebhookConfiguration.
	Configuration string
	Lifetime      time.Duration
	// Deployment is that of the replicas. Its name may be empty.
	Deployment client.ObjectKey
}

// overlap is how long a path is still trusted after its replacement, for an API server that lags.
func (o Options) overlap() time.Duration { return min(o.Lifetime/4, maxOverlap) }

// Keeper publishes the path, replaces it, and knows it when it is called. There is no leader: every replica
// takes the same steps, and the first write wins.
type Keeper struct {
	options Options
	// client reads from the API server, not from a cache, which could keep a replaced path trusted.
	client   client.Client
	recent   *recentPaths
	schedule schedule
	tried    atomic.Bool

	// rereading guards lastReread.
	rereading  sync.Mutex
	lastReread time.Time
}

// NewKeeper adds a Keeper to a manager.
func NewKeeper(mgr manager.Manager, live client.Client, options Options) (*Keeper, error) {
	api, err := registrationclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	k := &Keeper{
		options: options, client: live, recent: newRecentPaths(options.overlap()),
		schedule: schedule{lifetime: options.Lifetime, overlap: options.overlap()},
	}
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second)
	return k, builder.ControllerManagedBy(mgr).Named("secret-path").WatchesRawSource(k.changes(api.RESTClient())).
		WithOptions(controller.Options{RateLimiter: retries, ReconciliationTimeout: stepTimeout}).Complete(k)
}

// changes watches the configuration. The manager's cache would end the process if the right to do so were missing.
func (k *Keeper) changes(api cache.Getter) source.Func {
	return func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		wake := func(any) { queue.Add(reconcile.Request{}) }
		named := fields.OneTermEqualSelector("metadata.name", k.options.Configuration)
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(api, "validatingwebhookconfigurations", "", named),
			ObjectType:    &configuration{},
			Handler: cache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(before, after any) {
				k.noteUpdate(before.(*configuration), after.(*configuration))
				wake(after)
			}},
		})
		go informer.RunWithContext(ctx)
		wake(nil)
		return nil
	}
}

// noteUpdate sees every version of the configuration, where Reconcile may skip one.
func (k *Keeper) noteUpdate(before, after *configuration) {
	now := time.Now()
	k.recent.add(publishedPath(before), now)
	k.recent.add(publishedPath(after), now)
	was, is := clientConfig(before), clientConfig(after)
	if was != nil && is != nil && !bytes.Equal(was.CABundle, is.CABundle) {
		// One of the two may have been wrong.
		k.schedule.noteOutage(now)
	}
}

// Reconcile replaces the path if that is due. It runs several times in an overlap, which keeps the published
// path among the recent ones.
func (k *Keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	defer k.tried.Store(true)
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return k.step(ctx) }); err != nil {
		// If we cannot reach the API server, it may not reach us.
		k.schedule.noteOutage(time.Now())
		published.Set(0)
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: k.options.overlap() / 4}, nil
}

func (k *Keeper) step(ctx context.Context) error {
	c, err := k.read(ctx)
	if err != nil || clientConfig(c) == nil {
		published.Set(0)
		// Deleting the configuration is the way to switch crdguard off.
		return client.IgnoreNotFound(err)
	}
	if k.awaitsRollout(ctx, c) {
		published.Set(0)
		log.FromContext(ctx).Info("Keeping the fixed path until the earlier pods are gone")
		return nil
	}
	if k.schedule.due(publishedPath(c), time.Now()) {
		path := newPath()
		if err := publish(ctx, k.client, c, path); err != nil {
			return err
		}
		k.schedule.noteReplacement(path, time.Now())
		k.recent.add(path, time.Now())
		log.FromContext(ctx).Info("Published a new secret path")
	}
	if err := disown(ctx, k.client, c); err != nil {
		return err
	}
	published.Set(1)
	return nil
}

// read fetches the configuration, and adds its path to the recent ones.
func (k *Keeper) read(ctx context.Context) (*configuration, error) {
	c := &configuration{}
	if err := k.client.Get(ctx, client.ObjectKey{Name: k.options.Configuration}, c); err != nil {
		return nil, err
	}
	k.recent.add(publishedPath(c), time.Now())
	return c, nil
}

// Ready is a readiness check that waits for the first attempt to publish a path. It does not wait for
// success: a replica that cannot read objects still denies a faulty schema.
func (k *Keeper) Ready(*http.Request) error {
	if !k.tried.Load() {
		return errors.New("the secret path has not been published yet")
	}
	return nil
}
