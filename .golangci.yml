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
          files: ["**/pkg/**", "!$test"]
          deny:
            - pkg: github.com/crdguard/crdguard/internal
              desc: imports point from the programs to the library
            - pkg: net/http
              desc: the library knows nothing of HTTP
            - pkg: github.com/spf13
              desc: the library knows nothing of flags
            - pkg: sigs.k8s.io/controller-runtime
              desc: the server's packages slow the start of the CLI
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
