package upgrading

import (
	"net/http"
	"path/filepath"
	"strings"

	"github.com/crdguard/crdguard/test/conversion"
)

func lossyWebhookIsRefused(s *site) {
	s.install(s.converted("v1", "v1"))
	s.populate(3)
	s.webhook.Set(conversion.Lossy)
	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(1, "apply", s.file(s.converted("v2", "v1", "v2"))).says("upgrade-data-lost", "spec.note", "2 of 3 stored objects")
	s.crdguard(1, "apply", s.file(s.converted("v3", "v2", "v3"))).says("upgrade-data-lost", "spec.note")
	wantNoWrite()
}

func (s *site) closeServiceProxy() {
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.Contains(request.URL.Path, "/proxy/") {
			answerStatus(response, http.StatusForbidden, "Forbidden", "services/proxy is forbidden")
			return
		}
		next.ServeHTTP(response, request)
	})
}

func lossyWebhookIsFoundAfterTheMove(s *site) {
	s.install(s.converted("v1", "v1"))
	s.populate(3)
	s.webhook.Set(conversion.Lossy)
	s.closeServiceProxy()
	wantNoWrite, wantPutBack := s.unchanged(), s.asItWas(s.crdName())
	input, backup := s.file(s.converted("v3", "v2", "v3")), filepath.Join(s.TempDir(), "backup")
	token := s.crdguard(1, "apply", input).says("was not tried", "spec.note does not return", "is as it was").token()
	wantNoWrite()
	wantPutBack()

	s.crdguard(0, "apply", "--accept", token, "--backup", backup, input)
	s.wantVersions("v2 v3 / v3")
	s.wantBackup(backup, 3)
}

func plainMoveIsTried(s *site) {
	s.install(s.converted("v1", "v1", "v2"))
	s.populate(2)
	s.webhook.Set(conversion.Lossy)
	s.closeServiceProxy()
	wantNoWrite, wantPutBack := s.unchanged(), s.asItWas(s.crdName())
	input := s.file(s.converted("v2", "v1", "v2"))
	s.crdguard(1, "apply", input).says("spec.note")
	wantPutBack()

	s.webhook.Set(conversion.Faithful)
	s.crdguard(0, "apply", input)
	s.wantVersions("v1 v2 / v1 v2")
	s.wantTidy()
	wantNoWrite()
}

func silentWebhookIsRefused(s *site) {
	s.install(s.converted("v1", "v1"))
	s.populate(1)
	s.webhook.Set(conversion.Down)
	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(1, "apply", s.file(s.converted("v3", "v2", "v3"))).says("error[upgrade-unverified]", "does not answer")
	wantNoWrite()
}
