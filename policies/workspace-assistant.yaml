# For a coding agent with a person at hand. Editing, building and testing in the root need no
# prompt. What leaves the machine, cannot be undone or touches a secret is put to the person.
name: workspace-assistant
version: "1"
description: Edits and builds in the workspace, and asks before anything else

entitlements:
  # No rule allows more than a GET. The other methods are here so that a person can approve a
  # command that uploads, such as `git push`.
  - toolClass: http
    constraints: {allowedHosts: ["*"]}
  - toolClass: database
    actions: [query]
  # With no allowedHosts this opens no network to the sandbox. It lets a person approve a command
  # that names a server on this machine, such as `curl localhost:3000`.
  - toolClass: shell
    constraints: {allowedNetworks: [127.0.0.0/8, "::1/128"]}
  - toolClass: [file, memory, mcp, tool]

rules:
  # Files, whichever tool touches them.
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

  - id: allow-agents-plans
    priority: 740
    match: {path: ~/.claude/plans}
    decision: allow

  # Commands.
  - id: ask-networked-commands
    priority: 730
    match: {networked: true}
    decision: require-approval
    reason: it can reach the network

  - id: ask-destructive-commands
    priority: 730
    match: {destructive: true}
    decision: require-approval
    reason: it may destroy what cannot be got back

  - id: ask-commands-after-untrusted-input
    priority: 760
    match: {seen: untrusted, sandboxed: false, readOnly: false}
    decision: require-approval
    approvalCovers: rule
    reason: it runs outside a sandbox after untrusted input; one approval for the run covers all such

  - id: allow-local-commands
    priority: 800
    match: {networked: false}
    decision: allow

  # The web, databases and other tools.
  - id: ask-unknown-effects
    priority: 730
    match: {effect: unknown}
    decision: require-approval
    reason: nothing says what this tool does, until it is declared under `tools`

  - id: allow-reads
    priority: 810
    match: {capability: [http.get, database.query]}
    decision: allow

  - id: ask-tools-that-run-or-upload
    priority: 820
    match:
      anyOf:
        - effect: execute
        - {toolClass: [mcp, tool], host: "*", access: write}
    decision: require-approval
    reason: it runs code that cannot be inspected, or sends to a host of its choice

  # Provenance holds these after untrusted input, unless the user chose what they reach.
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

# Published packages hold keys for their tests, and a search of their source is no attack.
notSecretPaths: [~/.cargo/git, ~/.cargo/registry, ~/go/pkg/mod]

quarantine: {afterDenials: 10}
secretMemory: off
provenance: {mode: strict, appliesTo: tools}
