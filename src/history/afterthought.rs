//! Removes the "Edit: …" that an author appended to a post.

use serde_json::{Map, Value};

const LABELS: [&str; 4] = ["edit", "edited", "update", "eta"];

/// The event without its body's afterthought, if it has one.
pub(super) fn cut(line: &[u8]) -> Option<Vec<u8>> {
    let mut event: Map<String, Value> = serde_json::from_slice(line).ok()?;
    let Value::String(body) = event.get_mut("body")? else { return None };
    body.truncate(start(body)?);
    serde_json::to_vec(&event).ok()
}

/// Where a label such as `Edit:` or `**EDIT 2** -` begins a sentence, after some other text.
fn start(body: &str) -> Option<usize> {
    let lower = body.to_ascii_lowercase();
    let is_label = |&(at, label): &(usize, &str)| {
        let before = lower[..at].trim_end_matches([' ', '*', '_', '(', '[', '^']);
        let after = lower[at + label.len()..]
            .trim_start_matches(|c: char| c.is_ascii_digit() || " *_#]".contains(c));
        before.ends_with(['\n', '.', '!', '?', ')', '>'])
            && [":", "- ", "to add", "</strong>", "</b>"].iter().any(|end| after.starts_with(end))
            && has_words(before)
    };
    let labels = LABELS.iter().flat_map(|label| lower.match_indices(label));
    labels.filter(is_label).map(|(at, _)| at).min()
}

/// Whether there is any text outside HTML tags.
fn has_words(markup: &str) -> bool {
    let mut outside_tags = markup.split('>').filter_map(|part| part.split('<').next());
    outside_tags.any(|text| text.contains(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::start;

    #[test]
    fn only_an_appended_label_is_an_afterthought() {
        let kept = |body: &'static str| &body[..start(body).unwrap_or(body.len())];
        assert_eq!(kept("Take the bus.\n\nEDIT 2: thanks for the votes"), "Take the bus.\n\n");
        assert_eq!(kept("<p>Reboot.</p><p><b>Edit</b> typo</p>"), "<p>Reboot.</p><p><b>");
        for whole in
            ["<p>Update: it works now</p>", "Open it. Edit the file: add a line", "Beta: 2"]
        {
            assert_eq!(kept(whole), whole);
        }
    }
}
