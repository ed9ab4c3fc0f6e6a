//! Renders Markdown as HTML, so that one reader decides what counts as prose.

use std::borrow::Cow;

use pulldown_cmark::{Event, Options, Parser, html};

pub(super) fn to_html(markdown: &str) -> String {
    let markdown = expand_quote_tags(markdown);
    let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        // On forums, a new line is meant as one.
        .map(|event| if event == Event::SoftBreak { Event::HardBreak } else { event });
    let mut rendered = String::with_capacity(markdown.len() + 32);
    html::push_html(&mut rendered, events);
    rendered
}

/// Discourse's Markdown quotes between `[quote="name, post:3"]` and `[/quote]`.
fn expand_quote_tags(markdown: &str) -> Cow<'_, str> {
    if !markdown.contains("[/quote]") {
        return Cow::Borrowed(markdown);
    }
    let mut expanded = String::with_capacity(markdown.len());
    let mut depth = 0_usize;
    for line in markdown.lines() {
        let mut rest = line;
        let attributes = line.trim_start().strip_prefix("[quote");
        let attributes = attributes.filter(|tag| tag.starts_with([']', '=', ' ']));
        if let Some((_, quoted)) = attributes.and_then(|tag| tag.split_once(']')) {
            expanded.push_str("\n<blockquote>\n\n");
            depth += 1;
            rest = quoted;
        }
        while let Some((quoted, after)) = rest.split_once("[/quote]").filter(|_| depth > 0) {
            expanded.push_str(quoted);
            expanded.push_str("\n\n</blockquote>\n\n");
            depth -= 1;
            rest = after;
        }
        expanded.push_str(rest);
        expanded.push('\n');
    }
    Cow::Owned(expanded)
}
