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
        # Each layer lists all of our packages that it may import, so no chain of imports leads upwards either.
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
            - {pkg: os/exec, desc: the provider imports this layer}
        multipass:
          list-mode: lax
          files: ["**/multipass/*.go", "!**/test/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
            - {pkg: k8s.io, desc: the multipass package knows nothing of Kubernetes}
        provider:
          list-mode: lax
          files: ["**/provider/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
            - multipass-autoscaler/provider
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
            - {pkg: os/exec, desc: the provider reaches VMs through its drivers}
            - {pkg: k8s.io/client-go/kubernetes, desc: the provider reaches Kubernetes through its Cluster interface}
            - {pkg: google.golang.org, desc: only the grpc package speaks the protocol}
        pure:
          list-mode: strict
          files: ["**/provider/lifecycle/*.go", "**/provider/capacity/*.go", "!$test"]
          allow: [cmp, errors, fmt, slices, sort, strings, time, multipass-autoscaler/internal/base/config]
        driver:
          list-mode: lax
          files: ["**/internal/driver/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
            - multipass-autoscaler/provider
            - multipass-autoscaler/multipass
            - multipass-autoscaler/internal/driver
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
        no-hypervisor:
          files: ["**/internal/driver/kubeadm/**", "**/internal/driver/guest/**", "**/internal/driver/nodes/**", "!$test"]
          deny:
            - {pkg: multipass-autoscaler/multipass, desc: only the host driver knows the hypervisor}
            - {pkg: multipass-autoscaler/internal/driver/host, desc: only the host driver knows the hypervisor}
        grpc:
          list-mode: lax
          files: ["**/grpc/*.go", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
            - multipass-autoscaler/provider
            - multipass-autoscaler/proto
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
            - {pkg: os/exec, desc: the grpc package only translates}
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
            - multipass-autoscaler/provider
            - multipass-autoscaler/multipass
            - multipass-autoscaler/internal/driver
            - multipass-autoscaler/proto
            - multipass-autoscaler/grpc
            - multipass-autoscaler/internal/service
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "!$test"]
          allow:
            - multipass-autoscaler/internal/base
            - multipass-autoscaler/provider
            - multipass-autoscaler/multipass
            - multipass-autoscaler/internal/driver
            - multipass-autoscaler/proto
            - multipass-autoscaler/grpc
            - multipass-autoscaler/internal/service
            - multipass-autoscaler/internal/tools
          deny:
            - {pkg: multipass-autoscaler/, desc: a layer imports only itself and those below it}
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
