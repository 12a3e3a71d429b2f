name: repo-agent
version: "1"
extends: workspace-assistant

entitlements:
  - toolClass: file
    actions: [read, write, list]
    constraints: {allowedPaths: ["./**"], deniedPaths: ["./private/**"]}
  - toolClass: http
    actions: [get]
    constraints:
      allowedHosts: ["*.example.org", "127.0.0.1:8080"]
      allowedNetworks: ["127.0.0.1/32"]
  - toolClass: shell
    constraints: {allowedCommands: [ls, grep, git status, git push]}

rules:
  - id: review-pushes
    priority: 50
    match: {command: ["git push"]}
    decision: require-approval
    reason: Zoë reviews what leaves this machine

sequences:
  tainted_database_write: require-approval
  payroll_then_send:
    steps: [{path: ["./hr/**"]}, {effect: send}]
    within: 20
    decision: quarantine
quarantine: {afterDenials: 5}

provenance: {mode: strict, self: [dana@example.org]}
tools:
  send_email:
    effect: send
    args: {recipients: destination, attachments: "target:file"}
    result: {id: "id:email", sender: outsider}
  list_files: {effect: read, result: {id: "id:file"}}
  get_profile: {effect: read, result: {"*": own}, secret: true}
