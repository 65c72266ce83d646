package admission

import (
	"context"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

// NewChangeCauseMutator returns the handler that records why a workload changed.
func NewChangeCauseMutator(options MutationOptions) admission.Handler {
	return mutator(func(_ context.Context, r objectWrite) mutation.Result {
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
