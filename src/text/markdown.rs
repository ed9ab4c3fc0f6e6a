//! Renders Markdown as HTML, so that one reader decides what counts as prose.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;

use pulldown_cmark::{Event, Options, Parser, html};

pub(super) fn to_html(markdown: &str) -> String {
    let markdown = expand_quote_tags(markdown);
    let closed = LazyCell::new(|| markdown.split("</").skip(1).map(tag_name).collect());
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(&markdown, options).map(|event| match event {
        // On forums, a new line is meant as one.
        Event::SoftBreak => Event::HardBreak,
        // `Vec<String>` and "a <script> tag" are prose.
        Event::InlineHtml(tag) if !is_markup(&tag, &closed) => Event::Text(tag),
        event => event,
    });
    let mut rendered = String::with_capacity(markdown.len() + 32);
    html::push_html(&mut rendered, events);
    rendered
}

/// Whether it is an end tag, a comment, or the start of an element that is empty or gets closed.
fn is_markup(tag: &str, closed: &HashSet<&str>) -> bool {
    let name = tag_name(tag.trim_start_matches('<'));
    closed.contains(name)
        || ["", "br", "hr", "img"].iter().any(|empty| empty.eq_ignore_ascii_case(name))
}

fn tag_name(tag: &str) -> &str {
    tag.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
}

/// Discourse's Markdown quotes between `[quote="name, post:3"]` and `[/quote]`.
fn expand_quote_tags(markdown: &str) -> Cow<'_, str> {
    if !markdown.contains("[/quote]") && !markdown.contains("[/QUOTE]") {
        return Cow::Borrowed(markdown);
    }
    let markdown = markdown.replace("[QUOTE", "[quote").replace("[/QUOTE]", "[/quote]");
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
