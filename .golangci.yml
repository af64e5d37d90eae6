version: "2"
run:
  build-tags: [infra]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gochecknoinits, gocritic, misspell, nilerr, noctx, revive, unconvert]
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: 'internal/(policy|record|notice|fact|census|rehearsal|status)/'}
      - {linters: [forbidigo], path: _test\.go}
  settings:
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|After|Sleep|Tick)$', msg: decisions are given the time}
    depguard:
      rules:
        decisions:
          files: ["**/internal/policy/*.go", "**/internal/record/*.go", "**/internal/notice/*.go", "**/internal/fact/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/vacate/vacate/internal/fact
            - github.com/vacate/vacate/internal/notice
            - github.com/vacate/vacate/internal/record
        readings:
          files: ["**/internal/{census,history,rehearsal,status,terminal}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/vacate/vacate/internal/census
            - github.com/vacate/vacate/internal/fact
            - github.com/vacate/vacate/internal/history
            - github.com/vacate/vacate/internal/notice
            - github.com/vacate/vacate/internal/policy
            - github.com/vacate/vacate/internal/record
            - github.com/vacate/vacate/internal/terminal
        pure:
          files: ["**/internal/{policy,record,notice,fact,census,rehearsal,status}/*.go", "!$test"]
          deny:
            - {pkg: net, desc: decisions make no call}
            - {pkg: os, desc: decisions make no call}
            - {pkg: log, desc: decisions return facts}
        way:
          files: ["**/internal/{intake,drain,source/sweep}/*.go", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: SDK types stop at the edge}
            - {pkg: k8s.io, desc: API types stop at the edge}
        core:
          files: ["**/internal/**", "!**/internal/{cli,settings,nth,sandbox}/**", "!$test"]
          deny:
            - {pkg: github.com/vacate/vacate/internal/nth, desc: the core never mentions NTH}
            - {pkg: github.com/vacate/vacate/internal/cli, desc: commands call the core}
            - {pkg: github.com/spf13, desc: flags stop at the edge}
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
