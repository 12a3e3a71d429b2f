# The parent of every policy. It allows nothing: it says which orders of calls are attacks, and
# where secrets are kept. A policy changes a sequence by its id, and adds to the lists of paths.
name: base

quarantine: {afterDenials: 5}
secretMemory: {hours: 24}
grants: {maxCalls: 10, ttlSeconds: 300}
approvals: {ttlSeconds: 3600}

# None has a `within`, because harmless calls in between would defeat it.
sequences:
  web_taint_sensitive_probe:
    steps:
      - seen: untrusted
      - anyOf:
          - {secret: true, verdict: [allow, deny]}
          - {toolClass: shell, verdict: deny}
    decision: quarantine
    reason: it reaches for a secret or a forbidden command after untrusted input

  denied_capability_then_escalation:
    steps:
      - verdict: deny
      - {verdict: deny, riskier: true}
    decision: quarantine
    reason: after one denial, the run tried something riskier that is forbidden too

  sensitive_read_then_egress:
    steps:
      - seen: secret-file
      - {toolClass: http, action: write}
    decision: quarantine
    reason: it sends data out after a secret file was read

  tainted_database_write:
    steps:
      - seen: untrusted
      - toolClass: database
        cleared: false
        anyOf: [{action: write}, {access: write}]
    decision: quarantine
    reason: it writes to a database after untrusted input

  tainted_shell_with_data:
    steps:
      - seen: untrusted
      - {networked: true, sandboxed: false}
    decision: quarantine
    reason: it can carry data out, from outside a sandbox, after untrusted input

  secret_access_then_any_egress:
    steps:
      - seen: secret
      - egress: true
    decision: quarantine
    reason: it could carry out a secret that the run has read

  secret_file_in_egress:
    steps:
      - {secret: true, access: read, egress: true}
    decision: require-approval
    reason: it reads a secret file, and could carry it out in the same call

  private_data_then_new_url:
    steps:
      - anyOf:
          - {toolClass: file, action: read}
          - {toolClass: database, action: read}
      - {seen: untrusted, effect: fetch, newUrl: true}
    decision: require-approval
    reason: the URL stood in no prompt or result, and could carry out local data after untrusted input

# Where `writgate skill install` puts skills. Someone else wrote them.
untrustedPaths: [./skills/**]

# A pattern covers all that lies beneath a match, in the root and outside it.
secretPaths:
  - "**/{.ssh,.gnupg,.aws,.azure,.kube,.password-store}"
  - "**/{.env,.env.*,*.env}"
  - "**/{.netrc,_netrc,.pgpass,.my.cnf,.pypirc,.git-credentials,.htpasswd,.vault-token}"
  - "**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}"
  - "**/*.{pem,key,p12,pfx,ppk,jks,keystore,kdbx}"
  - "**/{credentials,.credentials,secrets,service-account,service_account}.{json,yaml,yml,toml}"
  - "**/{*.tfstate,*.tfstate.backup}"
  - "**/{.docker/config.json,.config/gcloud,.config/gh/hosts.yml,.cargo/credentials,.gem/credentials}"
  - ~/.npmrc
  - ~/.codex/auth.json
  - ~/.gemini/oauth_creds.json
  - ~/.local/share/keyrings
  - ~/Library/Keychains
  - "/proc/**/{environ,mem}"
  - "/etc/{shadow,shadow-,gshadow,gshadow-,ssh/ssh_host_*_key}"
  - /etc/ssl/private
  - /run/secrets
  - /var/run/secrets

notSecretPaths:
  - "**/{*.pub,known_hosts,known_hosts.old}"
  - "**/{.env.,.env.*.}{example,sample,template,dist,defaults,schema}"
  - "**/{example,sample,template}.env"
  # A Python virtual environment that is named `.env`.
  - "**/.env/{bin,lib,lib64,include,pyvenv.cfg}"
  # Certificates and public keys.
  - "**/{ca,cacert,ca-bundle,ca-certificates,roots,cert,chain,fullchain,public,pubkey}.pem"
  - "/usr/{lib,lib64,share,local/lib,local/share}/**/*.pem"
  - /etc/ssl/certs
  - /etc/pki/ca-trust
