//! Draws an evaluation's precision-recall curves.

use anyhow::Result;
use plotters::prelude::*;

use super::evaluation::Evaluation;

/// More curves than this cannot be told apart.
const MAX_TOPICS: usize = 8;
const POINTS: usize = 200;

/// An SVG picture with a curve for all replies, and one for each of the largest topics.
pub fn precision_recall(evaluation: &Evaluation) -> Result<String> {
    let mut topics: Vec<_> =
        evaluation.topics.iter().filter(|_| evaluation.topics.len() > 1).collect();
    topics.sort_by_key(|topic| std::cmp::Reverse(topic.measures.replies));
    let topics = topics.into_iter().take(MAX_TOPICS).enumerate().map(|(index, topic)| {
        (topic.name(), &topic.measures.curve, Palette99::pick(index).stroke_width(1))
    });

    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (720, 520)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(&evaluation.model, ("sans-serif", 18))
        .margin(16)
        .set_left_and_bottom_label_area_size(48)
        .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
    chart.configure_mesh().max_light_lines(0).x_desc("Recall").y_desc("Precision").draw()?;
    for (name, curve, style) in
        topics.chain([("all", &evaluation.all.curve, BLACK.stroke_width(2))])
    {
        let cuts = curve.iter().rev().step_by(curve.len() / POINTS + 1);
        chart
            .draw_series(LineSeries::new(cuts.map(|cut| (cut.recall, cut.precision)), style))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE.mix(0.8)).draw()?;
    canvas.present()?;
    drop((chart, canvas));
    Ok(svg)
}
