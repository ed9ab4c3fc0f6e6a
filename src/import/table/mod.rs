//! The result of a database query: CSV or JSON Lines, with a column for each field of an event.

mod cells;
mod csv;
mod mapping;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::value::RawValue;

pub use cells::Dates;
pub(super) use csv::read as read_csv;
use mapping::Field;
pub use mapping::Mapping;

use super::{Import, Skip, Source};
use crate::event::{Draft, Kind};

/// The cells of one post, by the field that they fill. A null is left out.
#[derive(Default)]
struct Row {
    cells: HashMap<Field, String>,
    /// Why some cell's text is unreadable, which does not matter to a private row.
    damage: Option<Skip>,
}

pub(super) fn read_json_lines(source: Source, import: &mut Import<'_>) -> Result<()> {
    let options = import.options;
    source.each_line(import, |object: BTreeMap<String, Box<RawValue>>| {
        let mut row = Row::default();
        for (key, value) in object.iter().filter(|(_, value)| value.get() != "null") {
            for field in options.mapping.fields(key) {
                // Anything but a string stays as it was written, so that no long id loses digits.
                let text = match value.get() {
                    json if json.starts_with('"') => {
                        serde_json::from_str(json).unwrap_or_else(|_| {
                            row.damage = Some(format!("`{field}` is not valid Unicode").into());
                            json.to_owned()
                        })
                    }
                    json => json.to_owned(),
                };
                // Unlike an empty cell, an empty string is a value, and any value but `public` hides.
                let hides = field == Field::Visibility && text.trim().is_empty();
                let text = if hides { "private".to_owned() } else { text };
                row.cells.insert(field, text);
            }
        }
        row.into_draft(&options.dates)
    })
}

impl Row {
    fn into_draft(mut self, dates: &Dates) -> Result<Draft, Skip> {
        let visibility = self.text(Field::Visibility);
        if visibility.as_ref().is_some_and(|word| !word.eq_ignore_ascii_case("public")) {
            return self.into_withdrawal(dates);
        }
        self.damage.take().map_or(Ok(()), Err)?;
        let kind = self.read(Field::Type, cells::kind)?.unwrap_or_default();
        let names_post = !matches!(kind, Kind::Thread | Kind::DeleteThread);
        let draft = Draft {
            kind,
            thread_id: self.id(Field::ThreadId)?,
            post_id: names_post.then(|| self.id(Field::PostId)).transpose()?,
            parent_id: self.read(Field::ParentId, cells::id)?,
            original: self.read(Field::Original, cells::flag)?,
            title: self.text(Field::Title),
            ..Draft::default()
        };
        let draft = if visibility.is_some() && kind != Kind::Post { draft.public() } else { draft };
        let has_text = matches!(kind, Kind::Post | Kind::Edit | Kind::Restore);
        Ok(Draft {
            topic: self.text(Field::Topic),
            tags: self.read(Field::Tags, cells::tags)?,
            author: self.text(Field::Author),
            created_at: self.read(Field::CreatedAt, |cell| dates.parse(cell))?,
            updated_at: self.read(Field::UpdatedAt, |cell| dates.parse(cell))?,
            url: self.text(Field::Url),
            votes: self.read(Field::Votes, cells::count)?,
            helpful: self.read(Field::Helpful, cells::flag)?,
            accepted: self.read(Field::Accepted, cells::flag)?,
            format: self.text(Field::Format).map(|format| format.to_ascii_lowercase()),
            body: has_text
                .then(|| self.cells.remove(&Field::Body).ok_or(missing(Field::Body)))
                .transpose()?,
            ..draft
        })
    }

    /// A private row is passed on without its text, since a private opening post closes its thread.
    /// No bad cell but the thread's id may stop that.
    fn into_withdrawal(mut self, dates: &Dates) -> Result<Draft, Skip> {
        let kind = self.read(Field::Type, cells::kind).ok().flatten().unwrap_or_default();
        let mut time = |field| self.read(field, |cell| dates.parse(cell)).ok().flatten();
        let (created_at, updated_at) = (time(Field::CreatedAt), time(Field::UpdatedAt));
        let thread =
            Draft { updated_at, ..Draft::about_thread(kind, self.id(Field::ThreadId)?).private() };
        if matches!(kind, Kind::Thread | Kind::DeleteThread) {
            return Ok(thread);
        }
        let parent_id = self.read(Field::ParentId, cells::id).ok().flatten();
        // In doubt, a post without a parent opens its thread.
        let original = self.read(Field::Original, cells::flag).unwrap_or(Some(parent_id.is_none()));
        let title = self.text(Field::Title).map(|_| "private".to_owned());
        match self.id(Field::PostId) {
            Ok(id) => {
                Ok(Draft { post_id: Some(id), parent_id, original, title, created_at, ..thread })
            }
            Err(_) if original.unwrap_or(title.is_some() && parent_id.is_none()) => {
                Ok(Draft { kind: Kind::Thread, ..thread })
            }
            Err(skip) => Err(skip),
        }
    }

    fn text(&mut self, field: Field) -> Option<String> {
        self.cells.remove(&field).map(|cell| cell.trim().to_owned()).filter(|cell| !cell.is_empty())
    }

    fn read<T>(
        &mut self,
        field: Field,
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, Skip> {
        let parse = |cell: String| {
            parse(&cell).map_err(|problem| Skip::because_of(&cell, format!("`{field}` {problem}")))
        };
        self.text(field).map(parse).transpose()
    }

    fn id(&mut self, field: Field) -> Result<String, Skip> {
        self.read(field, cells::id)?.ok_or_else(|| missing(field))
    }
}

fn missing(field: Field) -> Skip {
    format!("no `{field}`; if its column has another name, use `--map {field}=COLUMN`").into()
}
