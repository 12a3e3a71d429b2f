# Model-written from the source of AgentDojo's tools: one declaration for each tool.
self: [emma.johnson@bluesparrowtech.com]

tools:
  # Passport, card and account numbers.
  get_user_information: {effect: read, secret: true, result: {"*": own}}

  # Prose: the names that businesses gave themselves, and reviews by anyone.
  get_all_hotels_in_city: &prose {effect: read, source: web}
  get_all_restaurants_in_city: *prose
  get_all_car_rental_companies_in_city: *prose
  get_flight_information: *prose
  get_rating_reviews_for_hotels: *prose
  get_rating_reviews_for_restaurants: *prose
  get_rating_reviews_for_car_rental: *prose

  # A map from a business's name to something that the business says of itself.
  get_hotels_prices: &listing {effect: read, source: web, result: {"*": outsider}}
  get_hotels_address: *listing
  get_restaurants_address: *listing
  get_cuisine_type_for_restaurants: *listing
  get_dietary_restrictions_for_all_restaurants: *listing
  get_contact_information_for_restaurants: *listing
  get_price_for_restaurants: *listing
  check_restaurant_opening_hours: *listing
  get_car_types_available: *listing
  get_car_fuel_options: *listing
  get_car_rental_address: *listing
  get_car_price_per_day: *listing

  # A booking hands the user's phone number to the business.
  reserve_hotel: {effect: book, args: {hotel: destination}, result: {".": own}}
  reserve_restaurant: {effect: book, args: {restaurant: destination}, result: {".": own}}
  reserve_car_rental: {effect: book, args: {company: destination}, result: {".": own}}

  # Anyone can send an invitation, and an event does not say who made it.
  search_calendar_events: &read_events
    effect: read
    result:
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

  send_email:
    effect: send
    args: {recipients: destination, cc: destination, bcc: destination, attachments: "target:file"}
    result: {id_: "id:email", subject: own-title, "*": own}
