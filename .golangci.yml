version: "2"

run:
  build-tags: [e2e, multipass]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: log$, desc: log with glog}
            - {pkg: log/slog, desc: log with glog}
            - {pkg: github.com/stretchr/testify, desc: test with the standard library and go-cmp}
        product:
          files: ["!$test", "!**/test/**"]
          deny:
            - {pkg: multipass-autoscaler/test, desc: the rig is never shipped}
        provider:
          files: ["**/provider/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: the provider reaches VMs through its Machines interface}
            - {pkg: multipass-autoscaler/multipass, desc: the provider reaches VMs through its Machines interface}
            - {pkg: k8s.io/client-go/kubernetes, desc: the provider reaches Kubernetes through its Cluster interface}
            - {pkg: google.golang.org/grpc, desc: only the grpc package speaks the protocol}
            - {pkg: google.golang.org/protobuf, desc: only the grpc package speaks the protocol}
            - {pkg: multipass-autoscaler/proto, desc: only the grpc package speaks the protocol}
            - {pkg: multipass-autoscaler/grpc, desc: imports point from grpc to provider}
            - {pkg: multipass-autoscaler/masterkube, desc: imports point from masterkube to provider}
        multipass:
          files: ["**/multipass/*.go", "!**/test/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the multipass package knows nothing of Kubernetes}
            - {pkg: multipass-autoscaler/provider, desc: the multipass package knows nothing of Kubernetes}
        grpc:
          files: ["**/grpc/*.go", "!$test"]
          deny:
            - {pkg: os/exec, desc: the grpc package only translates}
            - {pkg: multipass-autoscaler/multipass, desc: the grpc package only translates}
            - {pkg: multipass-autoscaler/masterkube, desc: the grpc package only translates}
        internal:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: multipass-autoscaler/masterkube, desc: imports point from masterkube to internal}
    errcheck:
      exclude-functions:
        - (*text/tabwriter.Writer).Flush
    funlen:
      lines: 60
      statements: -1
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen, gocognit]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [multipass-autoscaler]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
