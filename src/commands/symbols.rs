//! `/symbols`.

use super::{Call, Completion, Ended, Row};
use crate::agent::native::definitions::outlines;
use crate::chat::Run;
use crate::protocol::{Event, Level, Location, refuse};
use crate::symbols;
use crate::text::{clip, fuzzy};
use anyhow::Result;

const MOST_RESULTS: usize = 30;
/// For language servers, when the index has found something and when it has not.
const SHORT_WAIT_MS: u64 = 300;
const LONG_WAIT_MS: u64 = 5000;

pub const ROWS: &[Row] = &[Row::new("symbols", "[query]", "find a definition, to go to or attach", |call| {
    Box::pin(symbols(call))
})
.completed(Completion::Symbols)];

enum Use {
    Visit,
    Attach,
}

async fn symbols(call: Call) -> Result<Ended> {
    let run = &call.run().await?;
    let query = call.argument.as_str();
    if query.is_empty() && run.capabilities().drafts {
        run.symbols().prepare();
        run.link().remark(Level::Info, "Type a few letters of a name, and pick from the menu.");
        run.link().emit(Event::Draft { text: "/symbols ".to_owned() });
        return Ok(Ended::DONE);
    }
    let items = matches(run, query).await?;
    if items.is_empty() {
        refuse!("No symbol matches `{query}`.");
    }
    if run.capabilities().navigation {
        offer(run, query, items).await?;
    } else {
        run.link().emit(Event::Locations { title: query.to_owned(), items, opens: true });
    }
    Ok(Ended::DONE)
}

async fn offer(run: &Run, query: &str, items: Vec<Location>) -> Result<()> {
    let label = |item: &Location| {
        clip::headline(&format!("{}  {}:{}", item.text, run.workspace().name(&item.file), item.line), 200)
    };
    let picked = match &items[..] {
        [only] => Some(only),
        [first, second, ..] if first.text == query && second.text != query => Some(first),
        _ => run.pick("Symbols", items.iter().map(|item| (label(item), item)).collect()).await,
    };
    let Some(item) = picked else { return Ok(()) };
    let uses =
        vec![("Go to it".to_owned(), Use::Visit), ("Attach it to the next message".to_owned(), Use::Attach)];
    match run.pick(&label(item), uses).await {
        Some(Use::Visit) => run.link().emit(Event::Jump(item.clone())),
        Some(Use::Attach) => {
            let name = run.workspace().name(&item.file).replace(' ', "\\ ");
            let outlines = run.symbols().outlines(run.workspace()).await?;
            let is_indexed =
                symbols::named(&outlines, &item.text).any(|(outline, _)| outline.path == item.file);
            let text = if is_indexed { format!("@{name}#{} ", item.text) } else { format!("@{name} ") };
            run.link().emit(Event::Draft { text });
        }
        None => {}
    }
    Ok(())
}

/// The index's best matches, and those of language servers that it lacks.
async fn matches(run: &Run, query: &str) -> Result<Vec<Location>> {
    if query.is_empty() {
        refuse!("Say what to look for, as in `/symbols parse`.");
    }
    let outlines = outlines(run).await?;
    let found = tokio::task::block_in_place(|| symbols::search(&outlines, query, MOST_RESULTS));
    let mut items: Vec<Location> = found
        .iter()
        .map(|(outline, symbol)| Location {
            file: outline.path.clone(),
            line: symbol.rows().start + 1,
            text: symbol.name.to_string(),
        })
        .collect();
    let wait = if items.is_empty() { LONG_WAIT_MS } else { SHORT_WAIT_MS };
    let served = run.workspace().lsp_symbols(query, wait).await?;
    let is_new = |item: &&Location| {
        item.file.starts_with(&run.workspace().folders.root)
            && !items.iter().any(|own| (&own.file, own.line) == (&item.file, item.line))
    };
    let further = served.iter().filter(is_new).map(|item| (&item.text, item));
    let ranked = fuzzy::ranked(query, further);
    for (_, item) in ranked.into_iter().take(MOST_RESULTS / 3) {
        items.push(item.clone());
    }
    items.dedup_by(|a, b| (&a.file, a.line, &a.text) == (&b.file, b.line, &b.text));
    items.sort_by_key(|item| item.text != query);
    Ok(items)
}
