version: "2"

run:
  timeout: 30m

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        library:
          # pkg/crdtest is crdguard test for a Go test, and so reads files as that does.
          files: ["**/pkg/**", "**/internal/core/**", "!$test", "!**/pkg/crdtest/**"]
          deny:
            - pkg: github.com/crdguard/crdguard/internal/cli
              desc: imports point from the programs to the library
            - pkg: github.com/crdguard/crdguard/internal/webhook
              desc: imports point from the programs to the library
            - pkg: github.com/crdguard/crdguard/internal/cluster
              desc: the library is given what it needs of a cluster
            - pkg: os
              desc: the library does no I/O
            - pkg: io/fs
              desc: the library does no I/O
            - pkg: net$
              desc: the library does no I/O
            - pkg: net/http
              desc: the library does no I/O
            - pkg: log
              desc: the library reports findings and errors, and logs nothing
            - pkg: k8s.io/client-go/rest
              desc: the library does no I/O
            - pkg: k8s.io/client-go/dynamic
              desc: the library does no I/O
            - pkg: k8s.io/client-go/kubernetes
              desc: the library does no I/O
            - pkg: github.com/spf13
              desc: the library knows nothing of flags
            - pkg: sigs.k8s.io/controller-runtime
              desc: the server's packages slow the start of the CLI
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          allow: [github.com/crdguard/crdguard/pkg/check]
          deny:
            - pkg: github.com/crdguard/crdguard/pkg
              desc: the checks and the engine are built on core, which knows only the types of package check
        programs:
          files: ["!$test", "!**/test/**", "!**/hack/**"]
          deny:
            - pkg: github.com/crdguard/crdguard/test
              desc: the programs link no test helper
            - pkg: k8s.io/apiextensions-apiserver/pkg/registry
              desc: it links etcd's client, and serves only to test package apiserver against
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      # Functions in a table of cases are tests, not helpers.
      test: {begin: false}
      benchmark: {begin: false}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/crdguard/crdguard]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
