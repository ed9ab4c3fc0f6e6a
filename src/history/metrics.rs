//! How well scores rank the helpful replies first.

use serde::Serialize;

/// The share of replies, from the top, that P@5 looks at.
const TOP_SHARE: f64 = 0.05;

/// A score, and whether the reply was helpful.
pub type Outcome = (f32, bool);

/// What alerting on every score down to some threshold gives.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cut {
    pub alerts: usize,
    pub precision: f64,
    pub recall: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Ranking {
    /// At the best threshold.
    pub f1: f64,
    pub average_precision: f64,
    pub precision_at_5_percent: f64,
}

/// One cut for each distinct score, highest first, so that ties are never split. Empty when no
/// reply is helpful.
pub fn precision_recall(mut outcomes: Vec<Outcome>) -> Vec<Cut> {
    let helpful = count_helpful(&outcomes);
    if helpful == 0 {
        return Vec::new();
    }
    outcomes.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut alerts, mut hits) = (0, 0);
    let cut = |tied: &[Outcome]| {
        alerts += tied.len();
        hits += count_helpful(tied);
        Cut { alerts, precision: hits as f64 / alerts as f64, recall: hits as f64 / helpful as f64 }
    };
    outcomes.chunk_by(|a, b| a.0 == b.0).map(cut).collect()
}

impl Ranking {
    pub fn of(curve: &[Cut]) -> Option<Self> {
        let top = (curve.last()?.alerts as f64 * TOP_SHARE).round() as usize;
        let f1 = |cut: &Cut| 2.0 / (1.0 / cut.precision + 1.0 / cut.recall);
        let recalls = curve.iter().map(|cut| cut.recall);
        let steps = curve.iter().zip([0.0].into_iter().chain(recalls));
        Some(Self {
            f1: curve.iter().map(f1).fold(0.0, f64::max),
            average_precision: steps.map(|(cut, last)| (cut.recall - last) * cut.precision).sum(),
            precision_at_5_percent: curve.iter().find(|cut| cut.alerts >= top)?.precision,
        })
    }
}

/// The chance that a helpful reply outscores an unhelpful one. `None` unless there are both.
pub fn auc(mut outcomes: Vec<Outcome>) -> Option<f64> {
    outcomes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut unhelpful) = (0.0, 0);
    for tied in outcomes.chunk_by(|a, b| a.0 == b.0) {
        let helpful = count_helpful(tied);
        wins += helpful as f64 * (unhelpful as f64 + (tied.len() - helpful) as f64 / 2.0);
        unhelpful += tied.len() - helpful;
    }
    let pairs = unhelpful * (outcomes.len() - unhelpful);
    (pairs > 0).then(|| wins / pairs as f64)
}

fn count_helpful(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|(_, helpful)| *helpful).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTCOMES: [Outcome; 5] =
        [(0.1, false), (0.9, true), (0.5, true), (0.5, false), (0.7, false)];

    #[test]
    fn ranking_matches_a_worked_example() {
        // The cuts are 1 of 1, 1 of 2, 2 of 4 and 2 of 5.
        let ranking = Ranking::of(&precision_recall(OUTCOMES.to_vec())).unwrap();
        let expected =
            Ranking { f1: 2.0 / 3.0, average_precision: 0.75, precision_at_5_percent: 1.0 };
        assert_eq!(ranking, expected);
    }

    #[test]
    fn a_tie_is_half_a_win() {
        assert_eq!(auc(OUTCOMES.to_vec()), Some(4.5 / 6.0));
    }

    #[test]
    fn one_class_has_no_measure() {
        assert_eq!(Ranking::of(&precision_recall(vec![(0.3, false)])), None);
        assert_eq!(auc(vec![(0.3, true), (0.4, true)]), None);
    }
}
