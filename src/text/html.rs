//! Reads HTML as a stream of tags. No tree is built, so depth costs nothing.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Emitter, ForwardingEmitter, Span, Tokenizer};

use super::LiteralKind;
use super::builder::Builder;

/// Longer inline code is a listing that someone forgot to fence.
const MAX_INLINE_CODE_BYTES: usize = 120;

pub(super) fn read(html: &str, builder: &mut Builder) {
    let mut reader = Reader { builder, tag: Tag::default(), inside: Inside::Prose };
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        reader.event(event);
        None::<Infallible>
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(html, Lenient(emitter)).finish();
    reader.leave();
}

/// Spares the tokenizer its search of every byte for errors, which we would ignore.
struct Lenient<E>(E);

impl<E: Emitter> ForwardingEmitter for Lenient<E> {
    type Token = E::Token;

    fn inner(&mut self) -> &mut impl Emitter<Token = E::Token> {
        &mut self.0
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }
}

/// The start tag being read.
#[derive(Default)]
struct Tag {
    name: Vec<u8>,
    attribute: Vec<u8>,
    class: String,
    href: String,
}

impl Tag {
    fn has_class(&self, wanted: &str) -> bool {
        self.class.split_ascii_whitespace().any(|class| class == wanted)
    }
}

enum Inside {
    Prose,
    /// An element whose content is not the author's prose, and how many of its name are open.
    Skipped {
        name: Vec<u8>,
        depth: usize,
    },
    Code(String),
    Link {
        href: String,
        label: String,
    },
}

struct Reader<'a> {
    builder: &'a mut Builder,
    tag: Tag,
    inside: Inside,
}

impl Reader<'_> {
    fn event(&mut self, event: CallbackEvent<'_>) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                name.clone_into(&mut self.tag.name);
                self.tag.class.clear();
                self.tag.href.clear();
            }
            CallbackEvent::AttributeName { name } => name.clone_into(&mut self.tag.attribute),
            CallbackEvent::AttributeValue { value } => match self.tag.attribute.as_slice() {
                b"class" => self.tag.class.push_str(&String::from_utf8_lossy(value)),
                b"href" => self.tag.href.push_str(&String::from_utf8_lossy(value)),
                _ => {}
            },
            CallbackEvent::CloseStartTag { self_closing } => self.start_tag(self_closing),
            CallbackEvent::EndTag { name } => self.end_tag(name),
            CallbackEvent::String { value } => {
                let text = String::from_utf8_lossy(value);
                match &mut self.inside {
                    Inside::Prose => self.builder.words(&text),
                    Inside::Code(held) | Inside::Link { label: held, .. } => held.push_str(&text),
                    Inside::Skipped { .. } => {}
                }
            }
            _ => {}
        }
    }

    fn start_tag(&mut self, self_closing: bool) {
        if let Inside::Skipped { name, depth } = &mut self.inside {
            *depth += usize::from(*name == self.tag.name && !self_closing);
            return;
        }
        if is_block(&self.tag.name) {
            self.leave();
            self.builder.paragraph_break();
        }
        if self.skips_content() {
            self.leave();
            if !self_closing {
                self.inside = Inside::Skipped { name: self.tag.name.clone(), depth: 1 };
            }
            return;
        }
        let in_prose = matches!(self.inside, Inside::Prose);
        match self.tag.name.as_slice() {
            b"br" if in_prose => self.builder.line_break(),
            b"td" | b"th" => self.builder.space(),
            b"li" => self.builder.counts().list_items += 1,
            b"img" if !self.tag.has_class("emoji") => self.image(),
            b"code" | b"kbd" | b"samp" | b"tt" if in_prose => {
                self.inside = Inside::Code(String::new());
            }
            b"a" if in_prose && self.tag.href.contains("://") => {
                self.inside = Inside::Link { href: self.tag.href.clone(), label: String::new() };
            }
            _ => {}
        }
    }

    /// Whether the element holds something other than its author's prose; if so, notes what.
    fn skips_content(&mut self) -> bool {
        match self.tag.name.as_slice() {
            b"blockquote" => self.builder.counts().quotes += 1,
            b"aside" if self.tag.has_class("quote") => self.builder.counts().quotes += 1,
            b"aside" | b"div" if self.tag.has_class("onebox") => {
                self.builder.counts().links += 1;
                self.builder.placeholder(LiteralKind::Preview, "[link]");
            }
            // Discourse's lightbox repeats an image's file name and size as text.
            b"a" if self.tag.has_class("lightbox") => self.image(),
            b"pre" => self.code_block(),
            b"script" | b"style" | b"template" | b"svg" | b"iframe" | b"head" => {}
            // Struck-out text is what its author took back.
            b"del" | b"s" | b"strike" => {}
            _ => return false,
        }
        true
    }

    fn end_tag(&mut self, name: &[u8]) {
        match (&mut self.inside, name) {
            (Inside::Skipped { name: skipped, depth }, _) => {
                *depth -= usize::from(skipped == name);
                if *depth == 0 {
                    self.leave();
                }
            }
            (Inside::Code(_), b"code" | b"kbd" | b"samp" | b"tt") | (Inside::Link { .. }, b"a") => {
                self.leave();
            }
            _ if is_block(name) => {
                self.leave();
                self.builder.paragraph_break();
            }
            _ => {}
        }
    }

    /// Returns to prose, writing out the code or link that was being read.
    fn leave(&mut self) {
        match std::mem::replace(&mut self.inside, Inside::Prose) {
            Inside::Prose | Inside::Skipped { .. } => {}
            Inside::Code(code) if code.len() > MAX_INLINE_CODE_BYTES => self.code_block(),
            Inside::Code(code) => {
                self.builder.counts().inline_code += 1;
                self.builder.literal(LiteralKind::InlineCode, &code);
            }
            Inside::Link { href, label } => {
                self.builder.counts().links += 1;
                if spells_out(&label, &href) {
                    self.builder.literal(LiteralKind::Url, &href);
                } else {
                    self.builder.words(&label);
                }
            }
        }
    }

    fn code_block(&mut self) {
        self.builder.counts().code_blocks += 1;
        self.builder.placeholder(LiteralKind::CodeBlock, "[code]");
    }

    fn image(&mut self) {
        self.builder.counts().images += 1;
        self.builder.placeholder(LiteralKind::Image, "[image]");
    }
}

/// Whether a link's label is just its address, which forums often shorten with an ellipsis.
fn spells_out(label: &str, href: &str) -> bool {
    let start = label.trim_start().split([' ', '…']).next().unwrap_or_default();
    let is_address = start.contains("://")
        || (start.contains('.') && start.contains('/') && href.contains(start));
    is_address && (label.trim() == start || label.contains('…'))
}

fn is_block(name: &[u8]) -> bool {
    matches!(name, [b'h', b'1'..=b'6' | b'r'])
        || [
            "p",
            "div",
            "li",
            "ul",
            "ol",
            "dt",
            "dd",
            "tr",
            "table",
            "blockquote",
            "aside",
            "pre",
            "details",
            "summary",
            "section",
            "article",
            "figure",
            "figcaption",
        ]
        .iter()
        .any(|block| block.as_bytes() == name)
}
