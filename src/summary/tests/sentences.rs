//! Which parts of a post can be quoted.

use crate::summary::quotable;
use crate::text::{Format, MAX_PROSE_BYTES, Text};

#[track_caller]
fn check(format: Format, body: &str, expected: &[&str]) {
    let text = Text::clean(body, format);
    let spans = quotable::sentences(&text);
    assert_eq!(spans.into_iter().map(|span| &text.prose()[span]).collect::<Vec<_>>(), expected);
}

#[track_caller]
fn splits_into(sentences: &[&str]) {
    check(Format::Plain, &sentences.join(" "), sentences);
}

#[test]
fn abbreviations_versions_and_addresses_do_not_end_a_sentence() {
    splits_into(&[
        "Ask Dr. Vale on 5th St. about it, e.g. by mail.",
        "She is back at 9 a.m. on Monday.",
    ]);
    splits_into(&[
        "Version 2.10.1 broke Node.js and System.Console for us.",
        "Is v3.0 any better?",
    ]);
    splits_into(&["See https://a.example/Help.Me?Page.Two for the form.", "It is free."]);
    splits_into(&["i took the bus.", "it was late"]);
}

#[test]
fn inline_code_is_never_cut() {
    check(
        Format::Markdown,
        "Run `echo Done. Next` twice. Then wait.",
        &["Run echo Done. Next twice.", "Then wait."],
    );
}

#[test]
fn a_missing_space_and_other_scripts_still_split() {
    check(Format::Plain, "The bus was late.We walked.", &["The bus was late.", "We walked."]);
    check(Format::Plain, "夜行バスは安い。電車は速い。", &["夜行バスは安い。", "電車は速い。"]);
}

#[test]
fn list_items_stand_alone_without_their_markers() {
    let items = ["Drain the tank", "Replace the seal"];
    check(Format::Markdown, "1. Drain the tank\n2. Replace the seal", &items);
    check(Format::Plain, "1. Drain the tank\n2) Replace the seal", &items);
    check(Format::Plain, "- Drain the tank\n•Replace the seal", &items);
}

#[test]
fn greetings_thanks_and_signatures_are_left_out() {
    for body in [
        "Hi all, my kettle leaks.\n\nAny help would be appreciated. Thanks in advance!",
        "Hello!\n\nWelcome to the forum. my kettle leaks. Hope this helps, good luck.",
        "my kettle leaks.\n\nBest regards,\nA. Member\nHead of kettles at Example Ltd",
        "my kettle leaks.\n-- \nSeize the day and boil the water.",
        "my kettle leaks.\n\nSent from my phone",
        "my kettle leaks.\n\nEdit: wow, thanks for the votes",
    ] {
        check(Format::Plain, body, &["my kettle leaks."]);
    }
}

#[test]
fn what_only_begins_like_a_courtesy_is_kept() {
    splits_into(&["Thanks, that was it: the seal had cracked, and a new one stopped the leak."]);
    splits_into(&["High pressure cracks the seal.", "Thanksgiving is the busiest week."]);
}

#[test]
fn quotations_code_and_machine_output_are_left_out() {
    for noise in [
        "> It never starts for me either.",
        "```\nlet kettle = boil();\n```",
        "![a kettle](https://a.example/kettle.png)",
        "https://a.example/kettles",
        "java.lang.IllegalStateException: the kettle is empty\nat org.example.Kettle.boil(Kettle.java:12)",
        "Traceback (most recent call last):\nFile \"kettle.py\", line 3, in boil",
        "2026-05-04 09:00:01 kettle did not answer in time",
        "if (kettle.isEmpty()) { fill(kettle); }",
        "On Monday, a member wrote:",
    ] {
        check(Format::Markdown, &format!("It fails at boot.\n\n{noise}"), &["It fails at boot."]);
    }
    check(Format::Markdown, "Please read the rules.\n\n*I am a bot, and this is automatic.*", &[]);
}

#[test]
fn the_sentence_in_which_an_overlong_post_was_cut_is_left_out() {
    let body = format!("It is whole. It goes{}", " on".repeat(MAX_PROSE_BYTES));
    check(Format::Plain, &body, &["It is whole."]);
}
