package apply

import (
	"context"
	"slices"

	"k8s.io/client-go/util/cert"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
)

var (
	clientConfigPath = conversionPath.Key("webhook", "clientConfig")
	caBundlePath     = clientConfigPath.Key("caBundle")
	servicePath      = clientConfigPath.Key("service")
)

// keepInjected returns the desired manifest with the values that others have put into the installed CRD's
// conversion, and the paths of those values.
func keepInjected(ctx context.Context, client *writer.Client, installed, desired *writer.CRD) (map[string]any, []string) {
	manifest := desired.Manifest
	var kept []string
	for _, at := range injectedPaths(ctx, client, installed, desired) {
		value := valueAt(installed.Manifest, at)
		if value != nil && !jsonvalue.Equal(value, valueAt(manifest, at)) {
			manifest, kept = with(manifest, at, value), append(kept, at.String())
		}
	}
	return manifest, kept
}

func injectedPaths(ctx context.Context, client *writer.Client, installed, desired *writer.CRD) []fieldpath.Pointer {
	isOmitted := func(at fieldpath.Pointer) bool {
		value := valueAt(desired.Manifest, at)
		return value == nil || value == ""
	}
	switch {
	case !installed.Schema().ConvertsByWebhook():
		return nil
	case isOmitted(conversionPath) && len(desired.Schema().Versions) > 1 && isInjected(installed, conversionPath.Key("strategy")):
		return []fieldpath.Pointer{conversionPath}
	case !desired.Schema().ConvertsByWebhook():
		return nil
	case isOmitted(servicePath) && isOmitted(clientConfigPath.Key("url")):
		return []fieldpath.Pointer{clientConfigPath}
	}

	agreeAt := func(at fieldpath.Pointer) bool {
		return jsonvalue.Equal(valueAt(installed.Manifest, at), valueAt(desired.Manifest, at))
	}
	var paths []fieldpath.Pointer
	// Manifests often hold a placeholder, such as a line break, for the injector to replace.
	_, notPEM := cert.ParseCertsPEM(desired.CABundle())
	if agreeAt(clientConfigPath.Key("url")) && (notPEM != nil || isInjected(installed, caBundlePath)) {
		paths = append(paths, caBundlePath)
	}
	if isOmitted(servicePath) || !agreeAt(servicePath.Key("name")) {
		return paths
	}
	for _, at := range []fieldpath.Pointer{servicePath.Key("path"), servicePath.Key("port")} {
		if isOmitted(at) && isInjected(installed, at) {
			paths = append(paths, at)
		}
	}
	namespace := servicePath.Key("namespace")
	if !agreeAt(namespace) && (isOmitted(namespace) || isInjected(installed, namespace) || onlyInstalledServiceExists(ctx, client, installed, desired)) {
		paths = append(paths, namespace)
	}
	return paths
}

// isInjected reports whether a field belongs to a manager that did not install the CRD.
func isInjected(installed *writer.CRD, at fieldpath.Pointer) bool {
	owners := ownersOf(installed, at)
	installers := slices.Concat(ownersOf(installed, fieldpath.Pointer{"spec", "group"}), ownersOf(installed, versionsPath))
	return slices.ContainsFunc(owners, func(owner string) bool { return !slices.Contains(installers, owner) })
}

// ownersOf returns the managers that own a field at a path of map keys.
func ownersOf(installed *writer.CRD, at fieldpath.Pointer) []string {
	var path managed.Path
	for _, key := range at {
		path = append(path, managed.FieldNameElement(key))
	}
	var owners []string
	for _, entry := range installed.Definition().ManagedFields {
		fields, err := migrate.FieldsOf(entry)
		if err == nil && fields.Has(path) {
			owners = append(owners, entry.Manager)
		}
	}
	return owners
}

// onlyInstalledServiceExists tells a manifest that was rendered for another namespace from a webhook that has moved.
func onlyInstalledServiceExists(ctx context.Context, client *writer.Client, installed, desired *writer.CRD) bool {
	exists := func(c *writer.CRD) (bool, error) {
		service := c.Definition().Spec.Conversion.Webhook.ClientConfig.Service
		return client.ServiceExists(ctx, service.Namespace, service.Name)
	}
	desiredExists, err := exists(desired)
	if err != nil || desiredExists {
		return false
	}
	installedExists, _ := exists(installed) // A Service that cannot be read is not known to exist.
	return installedExists
}
