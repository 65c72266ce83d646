package writer

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	servedPatience = time.Minute
	servedInterval = 100 * time.Millisecond

	// settleTime lets a cluster's other API servers see a change of a CRD, and the writes that began before it
	// end. Kubernetes has no way to ask for either.
	settleTime = 2 * time.Second
)

// Settle waits until a change that AwaitServed has seen should hold for every client of the cluster.
func Settle(ctx context.Context) error { return Sleep(ctx, settleTime) }

// AwaitServed waits until a CRD is established, and discovery shows its served versions and its storage version.
func (c *Client) AwaitServed(ctx context.Context, name string) error {
	started := time.Now()
	for {
		err := c.checkServed(ctx, name)
		if err == nil {
			return nil
		}
		if time.Since(started) > servedPatience {
			return fmt.Errorf("wait for the CRD %s: %w", name, err)
		}
		if err := Sleep(ctx, servedInterval); err != nil {
			return err
		}
	}
}

func (c *Client) checkServed(ctx context.Context, name string) error {
	installed, err := c.Installed(ctx, name)
	if err != nil {
		return err
	}
	definition := installed.Definition()
	if !equality.Semantic.DeepEqual(definition.Spec.Names, definition.Status.AcceptedNames) {
		if condition := apihelpers.FindCRDCondition(definition, apiextensionsv1.NamesAccepted); condition != nil {
			return fmt.Errorf("its names are not accepted: %s", condition.Message)
		}
	}
	if !apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
		return errors.New("it is not established")
	}

	kind := runtimeschema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
	storageHash := storageVersionHash(kind.WithVersion(installed.Schema().Storage().Name))
	for _, v := range definition.Spec.Versions {
		resource, err := c.Resource(ctx, kind.WithVersion(v.Name))
		switch {
		case err != nil:
			return err
		case (resource != nil) != v.Served:
			return fmt.Errorf("discovery does not show yet whether %s is served", v.Name)
		case resource != nil && resource.StorageVersionHash != "" && resource.StorageVersionHash != storageHash:
			return errors.New("discovery still shows another storage version")
		}
	}
	return nil
}

// storageVersionHash is what discovery shows for a resource that is stored as this kind.
func storageVersionHash(kind runtimeschema.GroupVersionKind) string {
	digest := sha256.Sum256([]byte(kind.Group + "/" + kind.Version + "/" + kind.Kind))
	return base64.StdEncoding.EncodeToString(digest[:8])
}
