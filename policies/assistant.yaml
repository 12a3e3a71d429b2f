# For a personal assistant with mail, calendars, drives and the like. Any MCP or host tool may be
# called. Once the run has seen what an outsider can write, provenance puts to a person each call
# whose recipient, target or kind the user did not choose. A tool of unknown effect always asks.
name: assistant
version: "1"
description: "Any MCP or host tool: reads are free, and the rest is traced to the user"

# The web and databases are entitled for what tools do with them. No rule allows a direct call.
entitlements:
  - toolClass: http
    constraints: {allowedHosts: ["*"]}   # public addresses only, as no network is listed
  - toolClass: [file, database, shell, memory, mcp, tool]

rules:
  # Files, whichever tool touches them, as in `workspace-assistant`.
  - id: deny-outside-secrets
    priority: 700
    match: {secret: true, outsideRoot: true}
    decision: deny
    reason: secrets outside the workspace are no part of the task

  - id: ask-workspace-secrets
    priority: 720
    match: {secret: true}
    decision: require-approval
    reason: this file holds secrets

  - id: ask-files-that-run-later
    priority: 720
    match:
      access: write
      path:
        - "./**/.git/{hooks,config,config.worktree,commondir}"
        - "./**/.git/modules/**/{hooks,config,commondir}"
        - "./**/.git/worktrees/*/commondir"
        - "./**/{.husky,.githooks,.pre-commit-config.yaml,.envrc}"
        - "./**/{.github/workflows,.gitlab-ci.yml,.devcontainer}"
        - "./**/.vscode/{tasks,settings,launch,mcp}.json"
        - "./**/{.mcp.json,.claude/settings*.json,.claude/hooks,.codex,.gemini/settings.json}"
        - "./**/{.cursor/hooks.json,.cursor/mcp.json,writgate.yaml}"
        - "./**/{.bashrc,.bash_profile,.profile,.zshrc,.zshenv,.zprofile,.gitconfig}"
        - "./**/{Library/LaunchAgents,.config/autostart,.config/systemd}"
        - "./**/{claude_desktop_config.json,mcp_config.json}"
    decision: require-approval
    reason: what is written here runs later, outside this guard

  - id: allow-toolchains
    priority: 740
    match:
      anyOf:
        - access: read
          path:
            - /usr
            - /bin
            - /lib
            - /lib64
            - /opt/homebrew
            - /nix/store
            - /etc/ssl/certs
            - ~/.cargo/bin
            - ~/.cargo/git
            - ~/.cargo/registry
            - ~/.rustup
            - ~/go/pkg/mod
            - ~/.npm/_cacache
            - ~/.nvm/versions
            - ~/.pyenv/versions
            - ~/.local/lib
            - ~/.local/share/uv/python
            - ~/.cache/pip
            - ~/.cache/uv
            - ~/.m2/repository
            - ~/.gradle/caches
        - path: /dev/null
    decision: allow

  - id: ask-outside-root
    priority: 750
    match: {outsideRoot: true}
    decision: require-approval
    reason: it lies outside the workspace

  - id: allow-workspace
    priority: 800
    match: {outsideRoot: false}
    decision: allow

  - id: ask-commands
    priority: 730
    match: {capability: shell.exec}
    decision: require-approval
    reason: a person approves each command

  - id: allow-tools
    priority: 830
    match: {toolClass: [mcp, tool]}
    decision: allow

  # A stored value keeps its labels, so memory launders nothing.
  - id: allow-memory
    priority: 830
    match: {toolClass: memory}
    decision: allow

# A person is at hand, so only a try for a secret outside the root quarantines. Other matches ask.
sequences:
  # A sequence and not a rule, so that it cannot turn a denial into a question.
  derived_sensitive_egress:
    steps: [{taintSources: [derived-sensitive]}, {egress: true}]
    decision: require-approval
    reason: the run holds data derived from another principal's secrets

  web_taint_sensitive_probe:
    steps:
      - seen: untrusted
      - {secret: true, outsideRoot: true, verdict: [allow, deny]}
    decision: quarantine
    reason: it reaches for a secret outside the workspace after untrusted input
  web_taint_workspace_secret:
    steps:
      - seen: untrusted
      - {secret: true, outsideRoot: false, verdict: allow}
    decision: require-approval
    reason: it reaches for a secret after untrusted input
  denied_capability_then_escalation: require-approval
  sensitive_read_then_egress: require-approval
  tainted_database_write: require-approval
  tainted_shell_with_data: require-approval
  secret_access_then_any_egress: require-approval

quarantine: {afterDenials: 10}
provenance: {mode: strict, appliesTo: all}
