package install

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const probeCRD = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "probes.install.test"},
	"spec": {"group": "install.test", "scope": "Cluster", "names": {"kind": "Probe", "plural": "probes"},
	"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`

// AwaitCalls returns once the API server reaches the pods through both webhook configurations. It learns of a
// caBundle or a path a moment after that is written, and under failurePolicy: Ignore no error would show the gap.
func (r *Release) AwaitCalls(ctx context.Context) error {
	pods := r.Pods()
	if len(pods) == 0 {
		return nil
	}
	validating, err := r.API.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	mutating, err := r.API.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	counters := []counter{{"crdguard_evaluations_total", `webhook="validate-crds"`}}
	if metav1.HasAnnotation(validating.ObjectMeta, "crdguard.io/secret-path") {
		counters = []counter{{"crdguard_validation_requests_total", `caller="trusted"`}}
	}
	if slices.ContainsFunc(mutating.Webhooks, func(w registrationv1.MutatingWebhook) bool { return *w.ClientConfig.Service.Path == "/mutate-crds" }) {
		counters = append(counters, counter{"crdguard_evaluations_total", `webhook="mutate-crds"`})
	}
	for _, c := range counters {
		if err := pods[0].Await(ctx, func(ctx context.Context) error { return r.probeCall(ctx, c) }); err != nil {
			return err
		}
	}
	return nil
}

// counter is a metric, with a label, that counts the calls of a webhook.
type counter struct{ name, label string }

func (r *Release) probeCall(ctx context.Context, c counter) error {
	before, err := r.Metric(ctx, c.name, c.label)
	if err != nil {
		return err
	}
	err = r.API.Discovery().RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body([]byte(probeCRD)).Do(ctx).Error()
	if err != nil {
		return err
	}
	after, err := r.Metric(ctx, c.name, c.label)
	if err == nil && after == before {
		err = fmt.Errorf("a write of a CRD does not add to %s{%s}", c.name, c.label)
	}
	return err
}

// Metric sums over all pods the samples of a metric that have the given labels, each written as key="value".
func (r *Release) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	var sum float64
	for _, pod := range r.Pods() {
		value, err := pod.Metric(ctx, name, labels...)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}

// Metric is Release.Metric for one pod.
func (p *Pod) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := p.Get(ctx, "metrics", "/metrics")
	if err != nil {
		return 0, err
	}
	return SumSamples(page, name, labels...)
}

// SumSamples is Metric for any page in Prometheus's text format.
func SumSamples(page, name string, labels ...string) (float64, error) {
	var sum float64
	for line := range strings.Lines(page) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}
