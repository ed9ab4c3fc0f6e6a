//! `Posts.xml` from a Stack Exchange dump: one `row` element for each post.

use std::collections::{HashMap, HashSet};
use std::io::BufReader;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Import, Skip, Source};
use crate::event::{Draft, time};

pub(super) fn read(source: Source, import: &mut Import<'_>) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::new(source.text));
    let (mut buffer, mut rows, mut inside) = (Vec::new(), 0_u64, false);
    // Each is named by its question, and leaves the set when it is met.
    let mut accepted_answers = HashSet::new();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.with_context(|| format!("the XML is damaged after row {rows}"))? {
            Event::Start(root) | Event::Empty(root) if !inside => {
                ensure!(
                    root.name().as_ref() == "posts",
                    "the only XML that can be imported is Posts.xml from a Stack Exchange dump"
                );
                inside = true;
            }
            Event::Start(row) | Event::Empty(row) => {
                rows += 1;
                let post = convert(&row, &mut accepted_answers);
                import.take(post, format_args!("{}, row {rows}", source.name))?;
            }
            Event::End(end) if end.name().as_ref() == "posts" => inside = false,
            Event::Eof if inside => bail!("the XML is cut off after row {rows}"),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn convert(row: &BytesStart<'_>, accepted_answers: &mut HashSet<String>) -> Result<Draft, Skip> {
    let mut fields = attributes(row).map_err(|_| "a row whose attributes are not valid XML")?;
    let mut take = |name: &str| fields.remove(name);
    let id = take("Id").ok_or("a row without `Id`")?;
    let (thread_id, parent_id, accepted, path) = match take("PostTypeId").as_deref() {
        Some("1") => {
            accepted_answers.extend(take("AcceptedAnswerId"));
            (id.clone(), None, None, "q")
        }
        Some("2") => {
            let question = take("ParentId").ok_or("an answer without `ParentId`")?;
            (question.clone(), Some(question), Some(accepted_answers.remove(&id)), "a")
        }
        _ => return Err("neither a question nor an answer".into()),
    };
    if take("DeletionDate").is_some() {
        return Err("deleted".into());
    }
    // Older dumps have `<one><two>`, and newer ones `|one|two|`.
    let tags = |tags: String| {
        tags.split(['<', '>', '|']).filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
    };
    Ok(Draft {
        thread_id,
        original: Some(parent_id.is_none()),
        parent_id,
        title: take("Title"),
        tags: take("Tags").map(tags),
        author: take("OwnerUserId").or_else(|| take("OwnerDisplayName")),
        created_at: take("CreationDate").and_then(|date| time::parse(&date)),
        url: Some(format!("/{path}/{id}")),
        votes: take("Score").and_then(|score| score.parse().ok()),
        accepted,
        format: Some("html".into()),
        body: take("Body"),
        post_id: Some(id),
        ..Draft::default()
    })
}

fn attributes<'a>(row: &'a BytesStart<'_>) -> Result<HashMap<&'a str, String>> {
    let decode = |attribute: Result<quick_xml::events::attributes::Attribute<'a>, _>| {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        Ok((attribute.key.into_inner(), value.into_owned()))
    };
    row.attributes().map(decode).collect()
}
