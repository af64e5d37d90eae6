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
        checks:
          files: ["**/internal/doctor/*.go", "**/internal/doctor/{access,pattern,partial}/*.go", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: checks make no call}
            - {pkg: k8s.io, desc: checks make no call}
        simulator:
          files: ["**/internal/sandbox/awssim/*.go"]
          deny:
            - {pkg: github.com/vacate/vacate/internal/doctor, desc: the simulator is the doctor's second opinion}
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
