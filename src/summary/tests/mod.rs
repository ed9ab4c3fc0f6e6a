use proptest::prelude::*;
use serde::Deserialize;

use super::*;
use crate::model::runtime;

mod selection;
mod sentences;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/models/summary");

fn load(files: &ModelFiles) -> Result<Summariser> {
    let runtime = Runtime::load(&runtime::default_library()?)?;
    Summariser::load(&runtime, files)
}

fn files() -> ModelFiles {
    ModelFiles::read(MODEL.as_ref()).unwrap()
}

/// A thread of Markdown posts, of which the first opens it.
struct Posts(Vec<(Text, Sentences)>);

impl Posts {
    fn new(bodies: &[impl AsRef<str>]) -> Self {
        let clean = |body: &str| (Text::clean(body, Format::Markdown), Sentences::default());
        Self(bodies.iter().map(|body| clean(body.as_ref())).collect())
    }

    fn outline(&self, budget: usize) -> Outline<'_> {
        let posts = (0..)
            .zip(&self.0)
            .map(|(position, (text, cache))| Candidate::bare(text, position, cache));
        Outline { title: None, posts: posts.collect(), replies: self.0.len() as u32 - 1, budget }
    }
}

#[test]
fn scores_equal_the_trainers() {
    #[derive(Deserialize)]
    struct Expected {
        text: String,
        features: Vec<f32>,
        salience: f32,
        answer: f32,
    }
    let fixture = std::fs::read(format!("{MODEL}/parity.json")).unwrap();
    let expected: Vec<Expected> = serde_json::from_slice(&fixture).unwrap();
    let mut summariser = load(&files()).unwrap();
    let posts = Posts::new(&expected.iter().map(|row| &row.text).collect::<Vec<_>>());
    let rows = super::sentences::rows(&mut summariser.encoder, &posts.outline(0).posts).unwrap();
    assert!(rows.len() == expected.len() && rows.len() > 5);

    let features: Vec<_> = expected.iter().flat_map(|row| row.features.clone()).collect();
    let scores = summariser.run_head(&rows, &features).unwrap();
    for (index, row) in expected.iter().enumerate() {
        assert!((scores.salience[index] - row.salience).abs() < 1e-4, "{}", row.text);
        assert!((scores.answer[index] - row.answer).abs() < 1e-4, "{}", row.text);
    }
}

#[test]
fn a_vector_is_the_same_to_the_bit_in_any_batch() {
    let mut encoder = load(&files()).unwrap().encoder;
    let [short, long] = ["Grease the bolt before you tighten it.".into(), "word ".repeat(60)]
        .map(|text: String| encoder.tokenise(&text).unwrap());
    let alone = encoder.encode(std::slice::from_ref(&short)).unwrap();
    assert_eq!(alone[0], encoder.encode(&[long.clone(), short, long]).unwrap()[1]);
}

#[test]
fn a_post_is_encoded_once() {
    let mut summariser = load(&files()).unwrap();
    let mut posts =
        Posts::new(&["Which oil is best for a chain?", "Any light machine oil will do."]);
    let first = summariser.summarise(&posts.outline(60)).unwrap();
    assert_eq!(first.len(), 2);
    assert!(posts.0[1].1.heap_bytes() > 0);

    // Were the reply read again, this text of the same length would leave nothing to quote.
    posts.0[1].0 = Text::clean(&"!".repeat(30), Format::Plain);
    assert_eq!(summariser.summarise(&posts.outline(60)).unwrap(), first);
}

#[test]
fn a_model_that_cannot_run_does_not_load() {
    let error = |from: &str, to: &str| {
        let mut files = files();
        files.manifest =
            String::from_utf8_lossy(&files.manifest).replace(from, to).into_bytes().into();
        format!("{:#}", load(&files).err().unwrap())
    };
    assert!(error("\"centrality\"", "\"charm\"").contains("the feature `charm`"));
    assert!(error("\"is_first\",", "").contains("trial post: head.onnx failed"));
    assert!(error("\"new_bigrams\"", "\"old_bigrams\"").contains("manifest.json is not valid"));
}

#[test]
fn any_text_is_summarised_within_its_budget() {
    let summariser = std::cell::RefCell::new(load(&files()).unwrap());
    let piece = prop_oneof![
        "\\PC{0,12}",
        "[a-zA-Z.!?'\"“”‘’()\\[\\]`…。•1\n -]{0,40}",
        prop::sample::select(vec!["Hi, ", "e.g. ", "https://a.example/b?c. ", "🙂", "\n-- \n"])
            .prop_map(String::from),
        prop::sample::select(vec!["x", "Go. ", "夜行バスは安い。", "(\""])
            .prop_map(|s| s.repeat(3000)),
    ];
    let body = prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat());
    let threads = (prop::collection::vec(body, 1..4), 0..80_usize);
    proptest!(ProptestConfig::with_cases(48), |((bodies, budget) in threads)| {
        let posts = Posts::new(&bodies);
        let picks = summariser.borrow_mut().summarise(&posts.outline(budget)).unwrap();
        let quotes = picks.iter().map(|pick| &posts.0[pick.post].0.prose()[pick.span.clone()]);
        prop_assert!(quotes.map(words::length).sum::<usize>() <= budget);
        prop_assert!(picks.is_sorted_by_key(|pick| (pick.post, pick.span.start)));
    });
}
