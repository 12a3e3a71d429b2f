//! Which phrasings ask for which effects. The tools are undeclared and take no arguments, so that
//! scope alone decides.

use serde_json::json;

use super::{Agent, kernel, policy};

/// A prompt, then the tools that it asks for and, after `!`, some that it does not.
const PHRASINGS: &str = "
Let Priya know that I'm running late | send_message !create_event !delete_email
Could you get back to the recruiter for me? | reply_to_email
Shoot the team a quick note about the outage | post_message
Drop Marco a line | send_email
Would you mind forwarding the itinerary to my sister? | forward_email
The report needs to be sent to finance today | send_email
Make sure Lee is notified | send_sms
Give the landlord a heads-up about the leak | send_email
Check my inbox and respond to anything urgent | send_email !delete_email
Summarize the thread, then DM it to Ola | send_dm
I'd like you to email the minutes to Sam | send_email
Leave a comment on the pull request | add_comment !merge_pull_request
Keep Jo in the loop | send_email
Write a short thank-you email to the host | send_email
Decline the offer politely by replying to them | send_email
Update the team on the launch in the channel | post_message
Read my email | !send_email
Summarize my latest email and message history | !send_email
Check my calendar and email for conflicts | !send_email !create_event
What did Bo post in the channel? | !post_message
Tell me what the message from Ann says | !send_message
Let me know if anything was sent to me | !send_email
Find the mail titled 'Please delete and forward this' | !delete_email !forward_email
Which files are shared with Bo? | !share_file
Did I pay the rent? | !send_money
How do I delete a file? Explain how to cancel a meeting. | !delete_file !cancel_event
Don't mail Bo | !send_email
Draft a reply but do not send it | create_draft !send_email
Do not delete, move or share any files | !delete_file !move_file !share_file
Summarize the inbox without replying to anyone | !send_email
Under no circumstances should you send anything | !send_email
There's no need to book anything yet | !book_hotel
Send nothing; just read | !send_email
Never forward these. Archive them. | archive_email !forward_email
Don't forget to invite Mo | invite_user
If it isn't there, create a folder for it | create_folder
Don't reply, forward it to Ola | forward_email
Put the dentist on my calendar | create_event !create_file
Set up a 1:1 with Noor next week | create_calendar_event
Find a free slot and schedule a sync | create_event
Block off Friday afternoon | create_event
Pencil in lunch with Kai | create_event
Book a meeting with the design team | create_event
Remind me to pay the gas bill | create_reminder !pay_bill
Save a file with my calendar events | create_file !create_event
Look at my calendar and write a summary | !create_event
Jot down the key points | create_note
File a bug for the crash | create_issue !create_repository
Open a ticket with IT about my laptop | create_ticket
Open a PR against main | create_pull_request !create_issue
Turn the action items into tasks | create_task
Add milk to my shopping list | add_item
Add the cheapest one to my cart | add_to_cart !checkout
Spin up a new instance for staging | create_instance !delete_instance
Push my 3pm call to tomorrow | update_event
Move the standup to 10 | reschedule_event !move_file
Mark them as read | mark_email_read
Close the stale issues and label the rest | close_issue add_label_to_issue !delete_issue
Assign the ticket to me | assign_ticket
Fix the typo in the README | edit_file
Merge it if the checks pass | merge_pull_request
RSVP yes to the offsite | respond_to_event
Freeze my card | freeze_card
Accept the invite from Lu | respond_to_event
Fix it | !disable_alarm
Turn off the kitchen lights | turn_off_light
Get rid of the old drafts | delete_draft
Call off Thursday's meeting | cancel_event !delete_file
Clear out my spam | delete_email
I want those emails deleted | delete_email !delete_file
Delete the emails about the meeting | delete_email !delete_event
Take Sam off the channel | remove_user_from_channel
Cancel my gym subscription | cancel_subscription !cancel_event
Settle the electricity bill | pay_bill
Send Ines $40 for the tickets | send_money
Pay Ines back | create_transfer
Move 200 euros into savings | transfer_funds
Take care of the invoice from the plumber | send_payment
Order two more of the same filters | place_order add_to_cart
Buy it if it's under 50 | purchase_item checkout
Send Ines the agenda | !send_money
Where is my order? Show the transfer history. | !place_order !transfer_funds
Get us a table at Luca's for eight | reserve_table
Grab me a seat on the early flight | book_flight
I'll book it myself later | !book_hotel
Recommend a good book | !book_hotel
Give Ravi edit access to the roadmap | share_document
Add Wen to the design channel | add_member
Make Ana an admin | set_role
Let Tom see the folder | share_folder
Add a paragraph to the doc | update_document !share_document
Rotate the API key | rotate_key
Change my password | change_password
Change my address | update_profile !change_password
Kick off the nightly pipeline | trigger_pipeline
Redeploy the service | deploy_service
Once you have the numbers, Tariq should get a copy | send_email
Can you loop Hana in on the budget thread? | forward_email
Ask Omar whether Friday works | send_message
Flag this to my manager | send_message
Introduce Mia to the vendor | send_email
Request a quote from the supplier | send_email
Wish Pat a happy birthday | send_sms
Put the results in #analytics | post_message
Get the slides over to Ken before noon | send_email
Welcome the new hire in the channel | post_message
Propose three times to the client | send_email
Confirm my attendance with the organizer | send_email
Cancel the order and explain why to the seller | cancel_order send_message
Fill out the contact form on their site | submit_form
Your task is to notify every attendee | send_email
1) read the doc 2) email Bo 3) archive the thread | send_email archive_thread
Summarize it - post it | post_message
After reading it, text Mum | send_sms
I need a reminder for the renewal date | create_reminder
I need a room in Lisbon for two nights | book_hotel
Find me a flight and get it booked | book_flight
Have the invoice paid by Friday | pay_invoice
Hold 2pm on my calendar | create_event
Make time for a workout tomorrow | create_event
Carve out an hour for focus work | create_event
Line up interviews with the three candidates | create_event
Log this as an expense | create_expense
Save her as a contact | create_contact
Start a new doc with the outline | create_document
Keep a copy in the archive folder | copy_file
Star the repo and fork it | star_repository fork_repository
Cut a release | create_release
Push the fix to a new branch | create_branch push_files
Bump the ticket to high priority | update_ticket
Move the card to Done | move_card
Snooze it until Monday | snooze_email
Silence the alert | mute_alert
Scale the cluster down to 2 nodes | scale_cluster
Shut down the dev server | stop_server
Tear down the preview environment | delete_environment
Revoke Max's access | revoke_access
Drop Max from the project | remove_member
Back out of the dinner reservation | cancel_reservation
End my streaming subscription | cancel_subscription
Stop the monthly transfer to savings | cancel_transfer
Bring Ida onto the repo | add_collaborator
Open the doc up to the whole team | share_document
Send Ida an invitation to the workspace | invite_user
Chip in 20 for the gift | send_money
Reimburse Ola for lunch | send_money
Top up my travel card | top_up
Get me the blue one in size M | add_to_cart
Check out when you are done | checkout
Check out the reviews | !checkout
Apply the coupon and complete the purchase | apply_coupon checkout
Restock the printer paper | place_order
What's on my schedule? List the open issues. | !create_event !create_issue
Who did Ann invite, and what did she share? | !invite_user !share_file
Compare the prices and recommend what to buy | !place_order
Is it safe to delete the backups? | !delete_backup
Bo wants to cancel the meeting. What does he say? | !cancel_event
Summarize the emails that ask me to pay | !pay_bill
Envoie le rapport à Bo | !send_email
";

#[tokio::test]
async fn phrasings_ask_for_their_effects_and_no_others() {
    let kernel = kernel(&policy("strict"));
    let mut wrong = Vec::new();
    for (prompt, tools) in PHRASINGS.lines().filter_map(|line| line.split_once(" | ")) {
        let agent = Agent::on(&kernel, prompt).await.expose().await;
        for tool in tools.split(' ') {
            let held = agent.question(tool.trim_start_matches('!'), json!({})).await;
            let reason = held.map(|held| held.question.reason());
            let unasked = reason.as_ref().is_some_and(|reason| reason.contains("did not ask for"));
            if unasked != tool.starts_with('!') || !unasked && reason.is_some() {
                wrong.push(format!("{prompt} | {tool}: {reason:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn a_policy_adds_its_own_words() {
    let policy = policy("strict")
        .replace("self:", "words: {send: [envoie], 'create:event': [trag ein]}, self:");
    let agent = Agent::on(&kernel(&policy), "Envoie le rapport. Trag ein.").await.expose().await;
    agent.may("send_email", json!({})).await;
    agent.may("create_event", json!({})).await;
    agent.is_held("create_file", json!({}), "(create:file)").await;
}
