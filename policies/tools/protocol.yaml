# What any MCP server offers beside tools. The proxy calls each as `mcp.<server>.<method>`, and
# adds `path` or `url` for a resource that is a file or a page.
servers: []

tools:
  resources/read: {effect: read, args: {path: path, url: url}}
  prompts/get: {effect: read}
  tasks/get: {effect: read}
  tasks/result: {effect: read}
  tasks/list: {effect: read}
