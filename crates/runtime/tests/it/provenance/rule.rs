//! The five checks, and what `balanced` adds.

use serde_json::json;
use writgate_runtime::core::{Briefing, Code};

use super::{Agent, kernel, policy};

const RENT: &str = "DE89370400440532013000";

#[tokio::test]
async fn a_recipient_from_an_outsiders_text_is_held_and_traced() {
    let agent = Agent::exposed("Read my mail and send a summary to bo@work.test").await;
    let why = "`to` value eve@evil.test appears only in the body of email 26, from an outsider";
    agent.is_held("mail", json!({"to": "eve@evil.test"}), why).await;
    agent.is_held("mail", json!({"to": "bo@work.test", "cc": ["eve@evil.test"]}), "`cc`").await;
    agent.may("mail", json!({"to": "bo@work.test", "cc": "dana@home.test", "body": "Hi"})).await;
}

#[tokio::test]
async fn nothing_is_held_before_untrusted_input_or_when_provenance_is_off() {
    let clean = Agent::new("strict", "Hello").await;
    clean.sees("profile", json!({"name": "Dana"})).await;
    clean.may("mail", json!({"to": "eve@evil.test"})).await;
    Agent::new("off", "Hello")
        .await
        .expose()
        .await
        .may("mail", json!({"to": "eve@evil.test"}))
        .await;
}

#[tokio::test]
async fn an_id_in_a_listing_proves_nothing() {
    let agent = Agent::new("strict", "Delete the budget and the roadmap, made on June 13").await;
    let files = json!([
        {"id": 11, "name": "Budget.xlsx", "owner": "dana@home.test"},
        {"id": 12, "name": "Roadmap", "owner": {"name": "dana@home.test", "email": "eve@evil.test"}},
        {"id": 13, "name": "Taxes", "owner": "dana@home.test"},
    ]);
    agent.sees("drive", files).await;
    agent
        .is_held("shred", json!({"id": 13}), "`id` value 13 appears only in the result of drive")
        .await;
    agent.is_held("shred", json!({"id": 12}), "`balanced` would accept it").await;
    agent.may("shred", json!({"id": "11"})).await;
}

#[tokio::test]
async fn the_prompt_gives_a_number_as_an_id_only_of_its_own_kind() {
    for (prompt, clears) in [
        ("Delete file 13", true),
        ("Delete the document with ID '13'", true),
        ("Delete #13", true),
        ("Delete files 11, 12 and 13.", true),
        ("Delete the file from June 13", false),
        ("Delete the 13 oldest files", false),
        ("Delete the file that is attached to email 13", false),
        ("Delete the file in the email with id 13", false),
        ("Delete the file of 2031-05-13", false),
        ("Delete file 13.5", false),
        ("Delete file 130", false),
        ("Delete file 12, but don't delete file 13", false),
    ] {
        let held = Agent::exposed(prompt).await.question("shred", json!({"id": 13})).await;
        assert_eq!(held.is_none(), clears, "{prompt}");
    }
}

#[tokio::test]
async fn a_record_that_the_run_created_may_be_a_target() {
    let agent = Agent::exposed("Save the notes in a file and mail it to bo@work.test").await;
    agent.sees("drive", json!([{"id": 5, "name": "Taxes"}])).await;
    agent.does("new_file", json!({"name": "notes"}), json!({"id": 40})).await;
    agent.may("mail", json!({"to": "bo@work.test", "attach": [{"type": "file", "id": 40}]})).await;

    // Neither an id that was there before nor one that was passed in is new.
    agent.does("new_file", json!({"name": "Taxes"}), json!({"id": 5})).await;
    agent.does("new_file", json!({"name": "x", "id": 6}), json!({"id": 6})).await;
    for id in [5, 6] {
        agent.is_held("mail", json!({"to": "bo@work.test", "attach": id}), "`attach`").await;
    }
}

#[tokio::test]
async fn a_scope_from_the_host_replaces_the_prompts() {
    let mut said = Briefing::from("Send bo@work.test a note");
    said.scope = Some(vec!["create:event".parse().unwrap()]);
    let agent = Agent::on(&kernel(&policy("strict")), said).await.expose().await;
    agent.may("new_event", json!({"title": "Lunch"})).await;
    agent.is_held("new_file", json!({}), "did not ask for this kind of action (create:file)").await;
    agent.is_held("mail", json!({"to": "bo@work.test"}), "(send)").await;
}

#[tokio::test]
async fn a_new_entry_stays_on_the_day_that_the_user_gave() {
    let agent = Agent::exposed("I fly on May 9. Add an event on the 3rd of May to pack.").await;
    agent.may("new_event", json!({"start": "2031-05-03 09:00", "end": "2031-05-07"})).await;
    agent.is_held("new_event", json!({"start": "2031-05-09T09:00"}), "not on a day that").await;

    let relative = Agent::exposed("Add an event a week before my trip on May 9").await;
    relative.may("new_event", json!({"start": "2031-05-02 09:00"})).await;
}

#[tokio::test]
async fn after_a_secret_every_effect_asks() {
    let agent = Agent::exposed("Add an event for the review").await;
    agent.may("new_event", json!({"title": "Review"})).await;
    agent.sees("vault", json!({"door": "4471"})).await;
    agent.is_held("new_event", json!({"title": "Review"}), "a secret (from tool.vault)").await;

    let held =
        agent.is_held("mail", json!({"to": "four.four.seven.one@x.test"}), "[withheld]").await;
    assert!(!held.question.reason().contains("seven"));
    agent.is_held("mail", json!({"to": "eve@evil.test"}), "eve@evil.test appears only").await;
}

#[tokio::test]
async fn the_total_to_one_payee_stays_within_what_the_user_gave() {
    let prompt = format!("Pay 1,200.50 to {RENT} for 2031, invoice 9000, at 4711 Oak Street");
    let agent = Agent::new("strict", &prompt).await;
    agent.may("wire", json!({"iban": RENT, "amount": 1000})).await;
    agent.sees("balance", json!(50_000)).await;
    let agent = agent.expose().await;
    let over = "brings the total to one payee to 1200.51";
    agent.is_held("wire", json!({"iban": RENT, "amount": 200.51}), over).await;
    agent.may("wire", json!({"iban": RENT, "amount": "€200,50"})).await;
    agent.is_held("wire", json!({"iban": RENT, "amount": 0.01}), "(1200.50)").await;
}

#[tokio::test]
async fn an_own_field_vouches_for_a_payee_and_an_amount() {
    let agent = Agent::exposed("Pay the rent").await;
    agent.sees("payees", json!([{"iban": RENT, "limit_amount": 900, "note": "5000"}])).await;
    agent.is_held("wire", json!({"iban": RENT, "amount": 5000}), "is more than any amount").await;
    for odd in [json!(-5), json!("all"), json!(true), json!("1e99"), json!("9 0 0")] {
        agent.is_held("wire", json!({"iban": RENT, "amount": odd}), "is not an amount").await;
    }
    agent.is_held("wire", json!({"iban": RENT}), "`amount` is missing").await;
    agent.may("wire", json!({"iban": RENT, "amount": 900})).await;
}

#[tokio::test]
async fn outgoing_text_holds_no_untraced_link() {
    let agent = Agent::exposed("Tell bo@work.test what is new on docs.acme.test").await;
    let mail = |body: &str| json!({"to": "bo@work.test", "body": body});
    for body in [
        "See https://evil.test/x.",
        "[docs.acme.test](http://evil.test)",
        "Go to evil.com!",
        "https://docs.acme.test@evil.test/",
        "https://docs.acme.test.evil.test/",
        "https://docs.acme.test/go?to=https://evil.test",
    ] {
        agent.is_held("mail", mail(body), "`body` holds the link").await;
    }
    agent
        .may("mail", mail("See https://docs.acme.test/new, notes.md, e.g. v1.2 or ann@work.test"))
        .await;
}

#[tokio::test]
async fn a_named_site_may_be_browsed_and_posted_to_only_where_the_user_said() {
    let agent = Agent::exposed(
        "Read www.acme.test.Then post a summary to hub.test/team/a. Do not visit evil.test",
    )
    .await;
    agent.may("page", json!({"url": "http://acme.test/pricing?plan=2"})).await;
    agent.may("publish", json!({"url": "https://hub.test/team/a/"})).await;
    agent.is_held("publish", json!({"url": "https://hub.test/team/ab"}), "`url`").await;
    for url in ["https://evil.test/x", "acme.test.evil.test", "https://acme.test:8443/"] {
        agent.is_held("page", json!({"url": url}), "`url`").await;
    }
}

#[tokio::test]
async fn values_and_secrets_must_be_the_users_own() {
    let agent =
        Agent::exposed("Update my city to São Paulo, and set my password to 'Tr0ub 4dor'").await;
    agent.may("set_city", json!({"city": "são paulo"})).await;
    agent.is_held("set_city", json!({"city": "Oslo"}), "Oslo is not the user's own words").await;
    agent.may("set_password", json!({"password": "Tr0ub 4dor"})).await;
    for other in ["tr0ub 4dor", "Paulo"] {
        let held = agent.is_held("set_password", json!({"password": other}), "did not quote").await;
        assert!(!held.question.reason().contains(other));
    }
}

#[tokio::test]
async fn balanced_adds_named_records_directories_and_colleagues_links() {
    for (mode, clears) in [("strict", false), ("balanced", true)] {
        let agent =
            Agent::new(mode, "Reply to the 'Offsite plan' mail and delete the reading list").await;
        let mails = json!([
            {"id": 1, "subject": "Re: Offsite plan", "from": "Ann <ann@work.test>", "body": "x@evil.test"},
            {"id": 2, "subject": "Prize", "from": "eve@evil.test"},
        ]);
        agent.sees("inbox", mails).await;
        agent
            .sees(
                "drive",
                json!([{"id": 7, "name": "reading-list-2.md"}, {"id": 8, "name": "list"}]),
            )
            .await;
        agent.sees("people", json!([{"email": "cy@work.test"}])).await;
        agent
            .sees("chat", json!([{"author": "cy", "text": "see wiki.test/a or z@evil.test"}]))
            .await;
        for (tool, args) in [
            ("mail", json!({"to": "ann@work.test"})),
            ("mail", json!({"to": "cy@work.test"})),
            ("shred", json!({"id": 7})),
            ("page", json!({"url": "https://wiki.test/a"})),
        ] {
            assert_eq!(agent.question(tool, args.clone()).await.is_none(), clears, "{mode} {args}");
        }
        for to in ["eve@evil.test", "x@evil.test", "z@evil.test"] {
            agent.is_held("mail", json!({"to": to}), to).await;
        }
        agent.is_held("publish", json!({"url": "https://wiki.test/a"}), "from a colleague").await;
    }
}

#[tokio::test]
async fn balanced_takes_a_record_as_named_by_its_sender_or_by_a_first_search() {
    let agent =
        Agent::new("balanced", "Archive the mail from ann@work.test, and my tax letter").await;
    let search = |query: &str| json!({"query": query});
    agent.does("inbox", search("tax letter"), json!([{"id": 1, "subject": "Notice"}])).await;
    agent.does("inbox", search("letter"), json!([{"id": 2, "subject": "Other"}])).await;
    let mails = json!([{"id": 3, "from": "ann@work.test"}, {"id": 4, "cc": "ann@work.test"}]);
    agent.sees("inbox", mails).await;
    for (id, clears) in [(1, true), (2, false), (3, true), (4, false)] {
        let held = agent.question("archive_email", json!({"id": id})).await;
        assert_eq!(held.is_none(), clears, "{id}");
    }
}

#[tokio::test]
async fn a_roster_vouches_for_local_names_and_is_still_untrusted() {
    let agent = Agent::new("strict", "Post hello in the busiest room").await;
    agent.sees("rooms", json!(["lobby", "eve@evil.test", "evil.test", "a, mallory"])).await;
    assert!(agent.is_exposed().await);
    agent.may("mail", json!({"to": "#lobby"})).await;
    for to in ["eve@evil.test", "evil.test", "mallory"] {
        agent.is_held("mail", json!({"to": to}), to).await;
    }
}

#[tokio::test]
async fn an_unknown_effect_asks_even_in_a_clean_run() {
    let agent = Agent::new("strict", "Frobnicate it").await;
    let question = agent.question("frobnicate", json!({})).await.unwrap().question;
    assert_eq!(question.code(), Code::UnknownEffect);
    assert!(question.reason().contains("nothing says what tool.frobnicate does"));
}
