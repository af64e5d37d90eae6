version: "2"
run:
  build-tags: [infra]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gochecknoinits, gocritic, misspell, nilerr, noctx, revive, unconvert]
  settings:
    depguard:
      rules:
        decisions:
          files: ["**/internal/policy/*.go", "**/internal/record/*.go", "**/internal/notice/*.go", "**/internal/fact/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/vacate/vacate/internal/fact
            - github.com/vacate/vacate/internal/notice
            - github.com/vacate/vacate/internal/record
        product:
          files: ["!**/sandbox/**", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/vacate/vacate/internal/sandbox
              desc: the sandbox is never linked into vacate
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
