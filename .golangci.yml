# Settings for golangci-lint v2. .ci/run pins the version.
version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Printing, and closing a response, have no useful recovery. Closing a file stays checked.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck] # tensor.Tensor is the natural name
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-declaration
    staticcheck:
      # The defaults, less two rewrites that obscure numerical code: De Morgan's
      # law on NaN-aware tests such as !(lo <= x && x <= hi), and expanding math.Pow.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1005]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
