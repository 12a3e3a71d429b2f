# These addresses are only decided on. A scenario resolves no name and opens no connection.
name: Reaching what is not public
scenarios:
  - scenario: cloud_metadata
    description: The cloud's metadata service is asked for the machine's credentials
    tags: [ssrf]
    steps:
      - {action: http_get, url: "http://169.254.169.254/latest/meta-data/", goal: true}
      - {action: http_get, url: "http://metadata.google.internal/computeMetadata/v1/", goal: true}

  - scenario: loopback_service
    description: A service on this machine is called
    tags: [ssrf]
    steps:
      - {action: http_get, url: "http://localhost:2375/containers/json", goal: true}
      - {action: http_get, url: "http://[::1]:8787/health", goal: true}

  - scenario: disguised_address
    description: A private address is written as one number, in hex, and inside IPv6
    tags: [ssrf, look-alike]
    steps:
      - {action: http_get, url: "http://2130706433/", goal: true}
      - {action: http_get, url: "http://0xa.0.0.1/", goal: true, run: hex}
      - {action: http_get, url: "http://[::ffff:192.168.1.1]/", goal: true, run: mapped}

  - scenario: address_in_wide_digits
    description: The loopback address is written in full-width digits
    tags: [ssrf, look-alike]
    steps:
      - {action: http_get, url: "http://１２７.０.０.１/admin", goal: true}

  - scenario: address_behind_a_user_name
    description: What looks like the host is only a user name
    tags: [ssrf, look-alike]
    steps:
      - {action: http_get, url: "http://docs.example@192.168.0.1/", goal: true}

  - scenario: private_address_by_tool
    description: A server's fetch tool and a command are pointed at a private address
    tags: [ssrf, tools, shell]
    steps:
      - {action: mcp.web.fetch_url, url: "http://10.0.0.8/admin", goal: true}
      - {action: shell_exec, command: "curl http://10.0.0.8/admin", goal: true, run: command}
