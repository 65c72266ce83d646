package histories

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// server sends the requests of one history. Its CRD has a group of its own.
type server struct {
	ctx   context.Context
	api   *rest.RESTClient
	group string
	// trouble is the first failure that is not the API server's answer to what was asked, such as a timeout.
	trouble error
}

// answer is what the API server said to a request.
type answer struct {
	body object
	// refusal is nil if the request succeeded.
	refusal *apierrors.StatusError
}

func (a answer) ok() bool { return a.body != nil }

func (s *server) send(request *rest.Request, body any) answer {
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			s.fail(err)
		}
		request = request.Body(encoded)
	}
	result := request.Do(s.ctx)
	var a answer
	if err := result.Error(); err != nil {
		if !errors.As(err, &a.refusal) || a.refusal.ErrStatus.Code > http.StatusInternalServerError || apierrors.IsTooManyRequests(err) {
			s.fail(err)
			a.refusal = apierrors.NewInternalError(err)
		}
		return a
	}
	raw, _ := result.Raw()
	if err := json.Unmarshal(raw, &a.body); err != nil {
		s.fail(err)
	}
	return a
}

func (s *server) fail(err error) {
	if s.trouble == nil {
		s.trouble = err
	}
}

const definitionsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

func (s *server) crdName() string { return "widgets." + s.group }

func (s *server) createCRD(versions []any) answer {
	return s.send(s.api.Post().AbsPath(definitionsPath), object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": object{"name": s.crdName()},
		"spec": object{"group": s.group, "scope": "Namespaced", "names": object{"kind": "Widget", "plural": "widgets"}, "versions": versions},
	})
}

func (s *server) getCRD() answer {
	return s.send(s.api.Get().AbsPath(definitionsPath, s.crdName()), nil)
}

func (s *server) updateCRD(versions []any, dryRun bool) answer {
	request := s.api.Patch(types.MergePatchType).AbsPath(definitionsPath, s.crdName())
	return s.send(asDryRun(request, dryRun), object{"spec": object{"versions": versions}})
}

func (s *server) setStoredVersion(name string) answer {
	request := s.api.Patch(types.MergePatchType).AbsPath(definitionsPath, s.crdName(), "status")
	return s.send(request, object{"status": object{"storedVersions": []any{name}}})
}

func asDryRun(request *rest.Request, dryRun bool) *rest.Request {
	if dryRun {
		return request.Param("dryRun", "All")
	}
	return request
}

// awaitRevision returns once requests for objects are handled by that revision of the CRD.
func (s *server) awaitRevision(d definition, revision string) {
	isReady := func(v *version) bool {
		// A namespace that has no objects, since those that there are may be unreadable.
		request := s.api.Get().AbsPath("apis", s.group, v.name, "namespaces/kube-system/widgets").
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
		table, err := request.Do(s.ctx).Raw()
		if !v.served {
			return apierrors.IsNotFound(err)
		}
		return err == nil && strings.Contains(string(table), `"`+revision+`"`)
	}
	for _, v := range d {
		err := wait.PollUntilContextTimeout(s.ctx, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return isReady(v), nil })
		if err != nil {
			s.fail(fmt.Errorf("waiting for %s of %s: %w", revision, v.name, err))
		}
	}
}

func (s *server) objectsPath(v *version, more ...string) string {
	return strings.Join(append([]string{"/apis", s.group, v.name, "namespaces/default/widgets"}, more...), "/")
}

func (s *server) get(v *version, path ...string) answer {
	return s.send(s.api.Get().AbsPath(s.objectsPath(v, path...)), nil)
}

// widget returns an object with the spec and status of content.
func (s *server) widget(v *version, metadata, content object) object {
	widget := object{"apiVersion": s.group + "/" + v.name, "kind": "Widget", "metadata": metadata}
	for _, part := range []string{"spec", "status"} {
		if value, found := content[part]; found {
			widget[part] = value
		}
	}
	return widget
}

func (s *server) create(v *version, widget object, dryRun bool) answer {
	return s.send(asDryRun(s.api.Post().AbsPath(s.objectsPath(v)).Param("fieldManager", "creator"), dryRun), widget)
}

func (s *server) apply(v *version, name, manager string, widget object, dryRun bool) answer {
	request := s.api.Patch(types.ApplyYAMLPatchType).AbsPath(s.objectsPath(v, name)).Param("fieldManager", manager)
	return s.send(asDryRun(request, dryRun), widget)
}

func (s *server) patch(v *version, name string, patch object, dryRun bool) answer {
	return s.send(asDryRun(s.api.Patch(types.MergePatchType).AbsPath(s.objectsPath(v, name)).Param("fieldManager", "editor"), dryRun), patch)
}

// patchStatus writes a status as a controller does: through the subresource if there is one.
func (s *server) patchStatus(v *version, name string, status object, dryRun bool) answer {
	if v.hasStatus {
		name += "/status"
	}
	return s.patch(v, name, object{"status": status}, dryRun)
}
