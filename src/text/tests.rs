use super::Format::{Html, Markdown, Plain};
use super::*;

#[track_caller]
fn check(format: Format, body: &str, prose: &str) {
    assert_eq!(Text::clean(body, format).prose(), prose);
}

#[test]
fn markup_disappears() {
    check(
        Markdown,
        "# Bus\nIt is **half** the _price_ &amp; fast.",
        "Bus\nIt is half the price & fast.",
    );
    check(Markdown, "- one\n- two\n\n~~three~~ four", "one\ntwo\nfour");
    check(Html, "<p>a <b>b</b>c</p><script>if (a<b) x()</script><p>d&nbsp;&lt;e</p>", "a bc\nd <e");
    check(Html, "<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a b\nc");
    check(Plain, "a **b** <i>c</i>", "a **b** <i>c</i>");
}

#[test]
fn a_new_line_ends_a_paragraph_unless_it_wraps_a_sentence() {
    for format in [Markdown, Plain] {
        check(
            format,
            "It runs\r\nevery night.\r\nThanks,\r\nAnn",
            "It runs every night.\nThanks,\nAnn",
        );
        check(format, "one\n\ntwo", "one\ntwo");
    }
}

#[test]
fn quoted_text_is_not_the_quoters() {
    check(Markdown, "> theirs\n>> deeper\n\nMine", "Mine");
    check(Markdown, "&gt; theirs\n\nMine", "Mine");
    check(
        Markdown,
        "[quote=\"a, post:1\"]\ntheirs\n[quote]\nmore\n[/quote]\nstill\n[/quote]\nMine",
        "Mine",
    );
    check(Html, "<blockquote>a<blockquote>b</blockquote>c</blockquote>Mine", "Mine");
    check(Html, "<aside class=\"quote no-group\"><div>ann:</div>theirs</aside><p>Mine</p>", "Mine");
    check(Plain, "> theirs\nMine\n>50% agree", "Mine\n>50% agree");
}

#[test]
fn code_and_links_are_shown_but_not_read() {
    let body = "Run `ls -l`, see https://example.org/a_b or [the guide](https://example.org).\n\n    int x;";
    let text = Text::clean(body, Markdown);
    assert_eq!(text.prose(), "Run ls -l, see https://example.org/a_b or the guide.\n[code]");
    assert_eq!(
        text.readable(0..text.prose().len()),
        "Run  code , see  link  or the guide.\n code "
    );
    let Counts { links, inline_code, code_blocks, .. } = text.counts();
    assert_eq!((links, inline_code, code_blocks), (2, 1, 1));
}

#[test]
fn discourse_furniture_is_not_prose() {
    check(Html, "<aside class=\"onebox\"><h3>Other page</h3></aside>Look", "[link]\nLook");
    check(Html, "<a class=lightbox href=x><img src=x><span>x.png 3 KB</span></a>", "[image]");
    check(Html, "Nice <img class=emoji alt=\":smile:\">", "Nice");
    let shortened = "<a href=\"http://example.org/long/path\">example.org/lo … th</a>";
    check(Html, shortened, "http://example.org/long/path");
}

#[test]
fn control_characters_are_dropped() {
    check(Plain, "a\u{1b}[31m\u{202e}b \u{200b} c", "ab c");
    assert_eq!(one_line(" a\r\n\u{7}b  c ", 4), "a b ");
}

#[test]
fn a_tag_that_is_only_talked_about_stays() {
    for body in
        ["Return a Vec<S> here.", "Use a <script> tag, or <title>.", "Run ssh <user>@<host>."]
    {
        check(
            Markdown,
            &format!("{body}\n\nThen <b>go</b><br>On"),
            &format!("{body}\nThen go\nOn"),
        );
    }
    check(Markdown, "[QUOTE=ann]theirs[/QUOTE]\nMine", "Mine");
}

#[test]
fn accents_are_composed() {
    check(Markdown, "cafe\u{301}", "caf\u{e9}");
    assert_eq!(one_line("Zoe\u{308}", 9), "Zo\u{eb}");
}

#[test]
fn long_posts_are_cut_but_counted_whole() {
    let text = Text::clean(&"wörd ".repeat(30_000), Markdown);
    assert!(text.prose().len() <= MAX_PROSE_BYTES);
    assert_eq!(text.counts().words, 30_000);
    assert_eq!(text.excerpt(12), "wörd wörd…");
    assert_eq!(Text::clean(&"字".repeat(9), Plain).excerpt(4), "字字字…");
}

#[test]
fn nesting_has_no_depth_limit() {
    check(Html, &format!("{}deep", "<div>".repeat(100_000)), "deep");
    check(Markdown, &format!("{} theirs\n\nMine", ">".repeat(100_000)), "Mine");
}
