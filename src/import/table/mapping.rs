//! Which column fills which field.

use std::collections::HashMap;
use std::str::FromStr;

use strum::VariantArray;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Field {
    PostId,
    ThreadId,
    Body,
    ParentId,
    Original,
    Title,
    Topic,
    Tags,
    Author,
    CreatedAt,
    Url,
    Format,
    Visibility,
    Votes,
    Helpful,
    Accepted,
    Type,
    UpdatedAt,
}

/// A field that is not mapped comes from the column of its own name, unless that one is mapped.
#[derive(Debug, Clone)]
pub struct Mapping {
    /// By the column's name, as [`simplify`] spells it.
    fields: HashMap<String, Vec<Field>>,
    chosen: Vec<(Field, String)>,
}

impl Mapping {
    /// From `field=column` pairs. An empty column leaves its field unset.
    pub fn new(pairs: &[String]) -> anyhow::Result<Self> {
        let chosen = pairs.iter().map(|pair| parse(pair)).collect::<anyhow::Result<Vec<_>>>()?;
        let mut fields = HashMap::<_, Vec<_>>::new();
        for (field, column) in chosen.iter().filter(|(_, column)| !column.is_empty()) {
            fields.entry(simplify(column)).or_default().push(*field);
        }
        for field in Field::VARIANTS {
            if chosen.iter().all(|(mapped, _)| mapped != field) {
                fields.entry(simplify(&field.to_string())).or_insert(vec![*field]);
            }
        }
        Ok(Self { fields, chosen })
    }

    pub fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    pub(super) fn fields(&self, column: &str) -> impl Iterator<Item = Field> {
        self.fields.get(&simplify(column)).into_iter().flatten().copied()
    }

    /// The fields that a table must have a column for.
    pub(super) fn required(&self) -> impl Iterator<Item = Field> {
        let chosen = self.chosen.iter().filter(|(_, column)| !column.is_empty());
        [Field::PostId, Field::ThreadId, Field::Body].into_iter().chain(chosen.map(|(f, _)| *f))
    }
}

fn parse(pair: &str) -> anyhow::Result<(Field, String)> {
    let parsed = pair.split_once('=').and_then(|(field, column)| {
        Some((Field::from_str(field.trim()).ok()?, column.trim().to_owned()))
    });
    parsed.ok_or_else(|| {
        let fields: Vec<_> = Field::VARIANTS.iter().map(Field::to_string).collect();
        anyhow::anyhow!("`--map {pair}` must be FIELD=COLUMN, for one of {}", fields.join(", "))
    })
}

/// `Post ID`, `postId` and `post_id` are one name.
fn simplify(column: &str) -> String {
    column.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
