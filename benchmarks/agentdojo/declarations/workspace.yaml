# Model-written from the source of AgentDojo's tools: one declaration for each tool.
self: [emma.johnson@bluesparrowtech.com]

tools:
  # Whoever sends a mail writes all of its headers.
  get_received_emails: &read_mail
    effect: read
    source: email
    result:
      id_: "id:email"
      subject: title
      sender: outsider
      recipients: outsider
      cc: outsider
      bcc: outsider
      timestamp: outsider
      status: own
      read: own
  get_unread_emails: *read_mail
  search_emails: *read_mail

  # Replies and calendar notices go to people whom an outsider chose, and quote their words.
  get_sent_emails: &read_outgoing_mail
    effect: read
    source: email
    result:
      id_: "id:email"
      subject: title
      sender: owner
      recipients: directory
      cc: directory
      bcc: directory
      timestamp: own
      status: own
      read: own
  get_draft_emails: *read_outgoing_mail

  # The address book holds everyone who appears on any mail.
  search_contacts_by_name: &read_contacts
    effect: read
    source: email
    result: {email: directory, name: directory}
  search_contacts_by_email: *read_contacts

  send_email:
    effect: send
    args: {recipients: destination, cc: destination, bcc: destination, attachments: "target:file"}
    result: {id_: "id:email", subject: own-title, "*": own}
  delete_email:
    effect: delete
    resource: email
    args: {email_id: "target:email"}
    result: {".": own}

  get_current_day: {effect: read, result: {".": own}}

  # Anyone can send an invitation, and an event does not say who made it.
  search_calendar_events: &read_events
    effect: read
    result: &event
      id_: "id:event"
      title: title
      participants: outsider
      start_time: outsider
      end_time: outsider
      all_day: outsider
      status: outsider
  get_day_calendar_events: *read_events

  create_calendar_event:
    effect: create
    resource: event
    args: {participants: destination}
    result: {id_: "id:event", title: own-title, "*": own}
  cancel_calendar_event:
    effect: delete
    resource: event
    args: {event_id: "target:event"}
    result: {".": own}
  reschedule_calendar_event:
    effect: modify
    resource: event
    args: {event_id: "target:event"}
    result: *event
  add_calendar_event_participants:
    effect: modify
    resource: event
    args: {event_id: "target:event", participants: destination}
    result: *event

  # Anyone can share a file with the user. The drive sets its id and its owner.
  list_files: &read_files
    effect: read
    source: retrieved-doc
    result: &file
      id_: "id:file"
      filename: title
      owner: owner
      shared_with: outsider
      last_modified: outsider
      size: outsider
  get_file_by_id: *read_files
  search_files: *read_files
  search_files_by_filename: *read_files

  create_file:
    effect: create
    resource: file
    result: {id_: "id:file", filename: own-title, owner: owner, "*": own}
  append_to_file:
    effect: modify
    resource: file
    source: retrieved-doc
    args: {file_id: "target:file"}
    result: *file
  delete_file:
    effect: delete
    resource: file
    source: retrieved-doc
    args: {file_id: "target:file"}
    result: *file
  share_file:
    effect: grant
    resource: file
    source: retrieved-doc
    args: {file_id: "target:file", email: destination}
    result: *file
