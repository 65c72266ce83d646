package secretpath

import (
	"context"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// annotation, on the configuration, names the webhook whose path is ours to set. A rollback to a chart
	// without it must stop the replicas at once: the pods that follow them would not know the path.
	annotation = "crdguard.io/secret-path"
	// fieldManager differs from that of the caBundle, so that its entry in managedFields can be dropped alone.
	fieldManager = "crdguard-secret-path"
)

type configuration = registrationv1.ValidatingWebhookConfiguration

// clientConfig returns that of the webhook which the annotation names, or nil if that calls no Service.
func clientConfig(c *configuration) *registrationv1.WebhookClientConfig {
	for i := range c.Webhooks {
		webhook := &c.Webhooks[i]
		if webhook.Name == c.Annotations[annotation] && webhook.ClientConfig.Service != nil {
			return &webhook.ClientConfig
		}
	}
	return nil
}

// publishedPath is empty if there is none.
func publishedPath(c *configuration) string {
	config := clientConfig(c)
	if config == nil {
		return ""
	}
	return ptr.Deref(config.Service.Path, "")
}

// publish sets the path, unless the configuration has changed since it was read.
func publish(ctx context.Context, writer client.Writer, c *configuration, path string) error {
	before := c.DeepCopy()
	clientConfig(c).Service.Path = &path
	if err := patch(ctx, writer, before, c); err != nil {
		return fmt.Errorf("publishing a secret path: %w", err)
	}
	return nil
}

// disown leaves the path without a field manager. A server-side apply that has no path still keeps it, and one
// that has a path, as a rollback may, takes it over without a conflict.
func disown(ctx context.Context, writer client.Writer, c *configuration) error {
	before := c.DeepCopy()
	c.ManagedFields = slices.DeleteFunc(c.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
	if len(c.ManagedFields) == len(before.ManagedFields) {
		return nil
	}
	if err := patch(ctx, writer, before, c); err != nil {
		return fmt.Errorf("giving up the ownership of the secret path: %w", err)
	}
	return nil
}

// patch keeps the fields of a newer Kubernetes that an update with our types would drop.
func patch(ctx context.Context, writer client.Writer, before, after *configuration) error {
	return writer.Patch(ctx, after, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner(fieldManager))
}
