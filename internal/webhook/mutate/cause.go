package mutate

import (
	"context"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

// NewChangeCause returns the handler of ChangeCausePath.
func NewChangeCause(options Options) admission.Handler {
	return handler(func(_ context.Context, r review) mutation.Result {
		author := mutation.Author{Manager: fieldManager(r.Options.Raw)}
		if !options.OmitUsers {
			author.User = r.UserInfo.Username
		}
		return mutation.ChangeCause(r.object, r.old, author)
	})
}

// fieldManager is empty if the request has no options or they name none.
func fieldManager(rawOptions []byte) string {
	var options struct {
		FieldManager string `json:"fieldManager"`
	}
	if err := json.Unmarshal(rawOptions, &options); err != nil {
		return ""
	}
	return options.FieldManager
}
