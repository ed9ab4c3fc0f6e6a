//! CSV as databases and spreadsheets save it: any common separator, and anything above the header.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder};

use super::{Field, Mapping, Row};
use crate::import::{Import, Skip, Source};
use crate::text::one_line;

const SEPARATORS: [u8; 4] = *b",;\t|";
const ROWS_ABOVE_HEADER: usize = 50;
const NULLS: [&str; 3] = ["NULL", "\\N", "#N/A"];
const QUOTED_CHARS: usize = 200;

/// A last row of our own. The parser does not mind a quote that is never closed, but such a quote
/// swallows this row too.
const END: &str = "\n\0end of the file";

struct Header {
    separator: u8,
    /// Its place among the file's records.
    index: usize,
    names: Vec<String>,
    /// For each column.
    fields: Vec<Vec<Field>>,
}

pub(in crate::import) fn read(source: Source, head: &str, import: &mut Import<'_>) -> Result<()> {
    let options = import.options;
    let header = Header::find(head, &options.mapping)?;
    let unused: Vec<_> = (header.names.iter().zip(&header.fields))
        .filter_map(|(name, fields)| (fields.is_empty() && !name.is_empty()).then_some(&**name))
        .collect();
    if !unused.is_empty() {
        let (file, unused) = (&source.name, unused.join(", "));
        import.report.notes.push(format!("{file}: columns that `--map` could use: {unused}"));
    }

    let text = source.text.chain(END.as_bytes());
    for record in reader(text, header.separator).byte_records().skip(header.index + 1) {
        let record = record?;
        let line = record.position().map_or(0, csv::Position::line);
        ensure!(
            !record.as_slice().ends_with(END.as_bytes()),
            "a quote that opens in the row at line {line} is never closed; is the file cut off?"
        );
        let is_end = record.as_slice() == END.trim_start().as_bytes();
        let is_blank = record.iter().all(|cell| cell.trim_ascii().is_empty());
        if is_end || is_blank || header.is_repeated_by(&record) {
            continue;
        }
        let post = header.row(&record).and_then(|row| row.into_draft(&options.dates));
        import.take(post, format_args!("{}, line {line}", source.name))?;
    }
    Ok(())
}

fn reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

impl Header {
    /// The row that names the most required fields, under whichever separator makes it do so.
    fn find(head: &str, mapping: &Mapping) -> Result<Self> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let records = reader(head.as_bytes(), separator).into_records().map_while(Result::ok);
            records.take(ROWS_ABOVE_HEADER).enumerate().map(move |(index, record)| Self {
                separator,
                index,
                names: record.iter().map(|name| one_line(name, QUOTED_CHARS)).collect(),
                fields: record.iter().map(|name| mapping.fields(name).collect()).collect(),
            })
        });
        let lacking = |header: &Self| -> Vec<_> {
            mapping.required().filter(|field| header.columns_for(*field) == 0).collect()
        };
        let Some(header) = candidates.min_by_key(|header| (lacking(header).len(), header.index))
        else {
            bail!("the file is empty");
        };
        let names = one_line(&header.names.join(", "), QUOTED_CHARS);
        if let Some(field) = lacking(&header).first() {
            bail!(
                "read as CSV, it has no column for `{field}`: name one with `--map {field}=COLUMN`, \
                 or another format with `--format`. Its header seems to be: {names}"
            );
        }
        if let Some(field) = header.fields.iter().flatten().find(|f| header.columns_for(**f) > 1) {
            bail!("two columns could be `{field}`; rename one of them. The header is: {names}");
        }
        Ok(header)
    }

    fn columns_for(&self, field: Field) -> usize {
        self.fields.iter().filter(|fields| fields.contains(&field)).count()
    }

    /// As in files that were joined.
    fn is_repeated_by(&self, record: &ByteRecord) -> bool {
        let name = |cell| one_line(&String::from_utf8_lossy(cell), QUOTED_CHARS);
        record.iter().zip(&self.names).all(|(cell, expected)| name(cell) == *expected)
    }

    fn row(&self, record: &ByteRecord) -> Result<Row, Skip> {
        if record.iter().skip(self.fields.len()).any(|cell| !cell.trim_ascii().is_empty()) {
            return Err("more cells than the header has; text with a separator needs quotes".into());
        }
        let mut row = Row::default();
        for (cell, fields) in record.iter().zip(&self.fields).filter(|(_, f)| !f.is_empty()) {
            if str::from_utf8(cell).is_err() {
                row.damage = Some(Skip::not_utf8());
            }
            let cell = String::from_utf8_lossy(cell);
            let cell = cell.trim();
            if !NULLS.contains(&cell) {
                row.cells.extend(fields.iter().map(|field| (*field, cell.replace("\r\n", "\n"))));
            }
        }
        Ok(row)
    }
}
