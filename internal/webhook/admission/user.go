package admission

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// accessReviewTimeout keeps a slow authorizer from using up the time of the replay.
const accessReviewTimeout = 3 * time.Second

// mayList asks the API server whether a user may list a CRD's objects in all namespaces. No answer is a no.
func (g *Guard) mayList(ctx context.Context, user *authenticationv1.UserInfo, of *apiextensionsv1.CustomResourceDefinition) bool {
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: of.Spec.Group, Version: "*", Resource: of.Spec.Names.Plural},
	}}
	ctx, cancel := context.WithTimeout(ctx, accessReviewTimeout)
	defer cancel()
	if err := g.options.API.Create(ctx, review); err != nil {
		log.FromContext(ctx).Error(err, "Cannot find out whether the user may list the objects, so the answer hides them")
		return false
	}
	return review.Status.Allowed
}
