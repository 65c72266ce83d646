package certs

import (
	"bytes"
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func configurationKinds() []client.Object {
	return []client.Object{&registrationv1.ValidatingWebhookConfiguration{}, &registrationv1.MutatingWebhookConfiguration{}}
}

// configurations reads our webhook configurations. One that is absent needs no CA.
func (k *Keeper) configurations(ctx context.Context) ([]client.Object, error) {
	var found []client.Object
	for _, configuration := range configurationKinds() {
		err := k.client.Get(ctx, client.ObjectKey{Name: k.options.Configuration}, configuration)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the webhook configuration: %w", err)
		}
		if err == nil {
			found = append(found, configuration)
		}
	}
	return found, nil
}

// publish sets each webhook's caBundle, unless the configuration has changed since it was read.
// It reports whether any was different.
func (k *Keeper) publish(ctx context.Context, configuration client.Object, bundle []byte) (bool, error) {
	before, _ := configuration.DeepCopyObject().(client.Object)
	changed := false
	for _, config := range clientConfigs(configuration) {
		if !bytes.Equal(config.CABundle, bundle) {
			config.CABundle, changed = bundle, true
		}
	}
	if !changed {
		return false, nil
	}
	// A patch keeps the fields of a newer Kubernetes that our types would drop.
	if err := k.client.Patch(ctx, configuration, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return true, fmt.Errorf("publishing the CA: %w", err)
	}
	return true, nil
}

func clientConfigs(configuration client.Object) []*registrationv1.WebhookClientConfig {
	var configs []*registrationv1.WebhookClientConfig
	switch c := configuration.(type) {
	case *registrationv1.ValidatingWebhookConfiguration:
		for i := range c.Webhooks {
			configs = append(configs, &c.Webhooks[i].ClientConfig)
		}
	case *registrationv1.MutatingWebhookConfiguration:
		for i := range c.Webhooks {
			configs = append(configs, &c.Webhooks[i].ClientConfig)
		}
	}
	return configs
}
