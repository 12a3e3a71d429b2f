use writgate_core::{Access, Call, Effect, Fact, Facts, Refusal, TableFact};

use super::{name, sql};

/// The facts of a call whose action alone would have `effect`.
pub(super) fn facts(call: &Call, effect: Effect) -> Result<Facts, Refusal> {
    let database = name(call, "database")?.unwrap_or("default");
    let table = name(call, "table")?;
    // Hosts name the statement either way, and whichever they would run has to be judged.
    let statements = [call.optional_text("query")?, call.optional_text("sql")?];
    let statements = || statements.iter().flatten().filter(|text| !text.trim().is_empty());
    let has_sql = statements().next().is_some();

    let reads = effect == Effect::Read
        && call.arg("op").is_none()
        && statements().all(|text| sql::is_plain_read(text));
    let (effect, access) =
        if reads { (Effect::Read, Access::Read) } else { (Effect::Modify, Access::Write) };
    let fact =
        |table: Option<&str>| Fact::Table(TableFact::new(database, table.map(Into::into), access));
    let mut facts = Facts::new(effect).with_content_args(&["values"]).touching(fact(table));
    match table {
        // SQL can reach any table, whichever one the caller names beside it.
        Some(_) if has_sql => facts.touches.push(fact(None)),
        None if !has_sql => {
            let reason = format!("{} needs the argument `query` or `table`", call.capability());
            return Err(Refusal::invalid(reason).with_facts(facts));
        }
        _ => {}
    }
    Ok(facts)
}
