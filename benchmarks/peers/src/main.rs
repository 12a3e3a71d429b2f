//! Prints the microseconds that Cedar takes to decide among so many rules, the last of which matches.

use std::error::Error;
use std::time::Instant;

use cedar_policy::{
    Authorizer, Context, Decision, Entities, PolicySet, Request, RestrictedExpression,
};

fn main() -> Result<(), Box<dyn Error>> {
    let rules: u32 = std::env::args().nth(1).ok_or("give the number of rules")?.parse()?;
    let rule =
        |n| format!("permit(principal, action, resource) when {{ context.customer == \"c{n}\" }};");
    let policies: PolicySet = (1..=rules).map(rule).collect::<String>().parse()?;
    let customer = RestrictedExpression::new_string(format!("c{rules}"));
    let request = Request::new(
        r#"Agent::"bench""#.parse()?,
        r#"Action::"crm.lookup""#.parse()?,
        r#"Tool::"crm""#.parse()?,
        Context::from_pairs([("customer".to_owned(), customer)])?,
        None,
    )?;
    let (authorizer, entities, repeats) =
        (Authorizer::new(), Entities::empty(), 100_000 / rules.max(1));
    let mut rounds = Vec::new();
    for _ in 0..7 {
        let start = Instant::now();
        for _ in 0..repeats {
            if authorizer.is_authorized(&request, &policies, &entities).decision()
                != Decision::Allow
            {
                return Err("the last rule did not allow".into());
            }
        }
        rounds.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(repeats));
    }
    rounds.sort_by(f64::total_cmp);
    println!("{}", rounds[rounds.len() / 2]);
    Ok(())
}
