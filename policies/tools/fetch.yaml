# The reference fetch server, mcp-server-fetch. Its prompt `fetch` gets a page too.
servers: [fetch, server-fetch, mcp-server-fetch]

tools:
  fetch: {effect: fetch, args: {url: url}, source: web}
  prompts/get: {effect: read, args: {url: url}, source: web}
