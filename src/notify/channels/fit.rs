//! Cutting text to a service's limit, which counts it after escaping.

const ELLIPSIS: char = '…';

/// Escapes `text`, and ends it early if it would be longer than `limit` by `measure`.
pub fn fit(
    text: &str,
    limit: usize,
    measure: fn(char) -> usize,
    escape: fn(char, &mut String),
) -> String {
    let (mut fitted, mut used, mut last_cut) = (String::new(), 0, 0);
    for character in text.chars() {
        let start = fitted.len();
        escape(character, &mut fitted);
        used += fitted[start..].chars().map(measure).sum::<usize>();
        if used > limit {
            fitted.truncate(last_cut);
            fitted.push(ELLIPSIS);
            break;
        } else if used + measure(ELLIPSIS) <= limit {
            last_cut = fitted.len();
        }
    }
    fitted
}

pub fn verbatim(character: char, out: &mut String) {
    out.push(character);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_character_nor_an_escape_is_split() {
        let doubled = |character, out: &mut String| out.extend([character; 2]);
        assert_eq!(fit("abc", 6, char::len_utf8, doubled), "aabbcc");
        assert_eq!(fit("abcd", 6, char::len_utf8, doubled), "aa…");
        assert_eq!(fit("😀😀😀", 5, char::len_utf16, verbatim), "😀😀…");
    }
}
