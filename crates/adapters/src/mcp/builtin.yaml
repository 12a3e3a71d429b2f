# The arguments of the built-in drivers, as `mcp --builtin` offers them. A key is a capability, or
# a class for all of its actions. Each argument is "TYPE: meaning"; a `!` marks one that is required.
file.read:
  path!: "string: absolute, or from the workspace's root"
  startLine: "integer: the first line to read, from 1"
  endLine: "integer: the last line to read"
  encoding: "string: utf-8 (the default), base64, utf-16, latin1 and the like"
file.write:
  path!: "string: the file to create or replace"
  content!: "string: all of its content"
  encoding: "string: utf-8 (the default) or base64"
file.edit:
  path!: "string: the file"
  oldText!: "string: text that occurs exactly once"
  newText!: "string: what replaces it"
  all: "boolean: replace every occurrence"
file.list:
  path: "string: the folder; the root by default"
  pattern: "string: a glob that names must match"
  recursive: "boolean: go into subfolders"
  limit: "integer: the most entries"
file.search:
  query!: "string: the text to find"
  path: "string: the folder; the root by default"
  regex: "boolean: the query is a regular expression"
  ignoreCase: "boolean: ignore letter case"
  glob: "string: search only files that match"
  limit: "integer: the most matches"
file.move:
  source!: "string: the file or folder"
  destination!: "string: its whole new path"
  overwrite: "boolean: replace what is there"
file.delete:
  path!: "string: the file or folder"
  recursive: "boolean: also what a folder holds"
http:
  url!: "string: an http or https URL"
  headers: "object: names and values"
  body: "any: text, or JSON"
shell.exec:
  command!: "string: a line for bash"
  cwd: "string: where it starts; the root by default"
  timeoutSeconds: "integer: how long it may run"
database:
  query!: "string: one SQL statement"
  params: "array: the values of $1, $2 and so on"
  database: "string: its name, if there are several"
retrieval:
  source!: "string: the collection of documents"
  query: "string: words to look for"
  id: "string: one document, to retrieve it"
  limit: "integer: the most documents"
memory.write:
  key!: "string: the value's name"
  value!: "any: any JSON"
  ttl: "integer: how many seconds to keep it"
memory.list:
  prefix: "string: the start of the keys"
memory:
  key!: "string: the value's name"
expand_result:
  handle!: "string: as the cut result named it"
  offset: "integer: where to start"
  limit: "integer: how much to give"
