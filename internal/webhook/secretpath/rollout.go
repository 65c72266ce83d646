package secretpath

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// awaitsRollout reports whether the fixed path has to stay, because pods that know no other may still be called.
// They would answer a secret path with 404, which under failurePolicy: Ignore admits any CRD. Our own
// answers on the fixed path err on the safe side meanwhile.
func (k *Keeper) awaitsRollout(ctx context.Context, c *configuration) bool {
	if publishedPath(c) != FixedPath || k.options.Deployment.Name == "" {
		return false
	}
	var deployment appsv1.Deployment
	if err := k.client.Get(ctx, k.options.Deployment, &deployment); err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether a rollout is under way, so not waiting for one")
		return false
	}
	return deployment.Status.Replicas > deployment.Status.UpdatedReplicas
}
