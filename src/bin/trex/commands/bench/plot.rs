//! Draws size against speed as SVG.
//!
//! Points crowd, so their labels stand in a column beside the chart, each led to by a line.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const CHART_WIDTH: u32 = 700;
const LEAST_CHART_HEIGHT: u32 = 400;
const TITLE_HEIGHT: u32 = 64;
const AXIS_HEIGHT: u32 = 56;
/// The gap in which the lines bend from their points to their labels.
const GAP_WIDTH: i32 = 40;
const LINE_HEIGHT: i32 = 18;
/// At least the mean width of a letter. The viewer chooses the font.
const LETTER_WIDTH: u32 = 8;
const FONT: (&str, u32) = ("sans-serif", 16);
const GRID: RGBColor = RGBColor(228, 228, 228);
/// From Okabe and Ito's set, which people who are colour-blind can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
];

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub struct Mark {
    pub label: String,
    /// Marks of one group share a colour.
    pub group: usize,
    /// In percent.
    pub size: f64,
    /// In MB/s: compressing, then decompressing.
    pub speeds: [f64; 2],
}

/// `whole` names what the sizes are a share of.
pub fn svg(title: &str, whole: &str, mut marks: Vec<Mark>) -> Result<String> {
    marks.sort_by(|a, b| b.size.total_cmp(&a.size));
    let longest = marks.iter().map(|mark| mark.label.chars().count()).max().unwrap_or(0);
    let width = CHART_WIDTH + GAP_WIDTH as u32 + (longest as u32 + 2) * LETTER_WIDTH;
    let chart_height = LEAST_CHART_HEIGHT.max((marks.len() as u32 + 1) * LINE_HEIGHT as u32);
    let mut svg = String::new();
    let backend =
        SVGBackend::with_string(&mut svg, (width, TITLE_HEIGHT + chart_height + AXIS_HEIGHT));
    draw(backend.into_drawing_area(), title, whole, &marks)?;
    Ok(svg)
}

/// The largest mark comes first.
fn draw(canvas: Canvas, title: &str, whole: &str, marks: &[Mark]) -> Result<()> {
    canvas.fill(&WHITE)?;
    draw_title(&canvas, title)?;
    let speeds = padded(marks.iter().flat_map(|mark| mark.speeds.map(f64::log10)), 0.15);
    let least_size_margin = marks.first().map_or(1.0, |mark| mark.size / 1000.0);
    let sizes = padded(marks.iter().map(|mark| mark.size), least_size_margin);
    let digits = (1.0 - (sizes.end - sizes.start).log10().floor()).max(0.0) as usize;

    let (area, _) = canvas.split_horizontally(CHART_WIDTH);
    let mut chart = ChartBuilder::on(&area)
        .margin_top(TITLE_HEIGHT)
        .x_label_area_size(AXIS_HEIGHT)
        .y_label_area_size(90)
        .margin_left(8)
        .build_cartesian_2d(speeds.clone(), sizes.clone())?;
    chart
        .configure_mesh()
        .x_labels(0)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(FONT)
        .y_label_formatter(&|size| format!("{size:.digits$}%"))
        .x_desc("speed in MB/s, on a log scale")
        .y_desc(format!("compressed size, as a share of {whole}"))
        .draw()?;
    let pixel = |speed, size| chart.backend_coord(&(speed, size));
    for (speed, label) in ticks(&speeds) {
        let (top, (x, bottom)) = (pixel(speed, sizes.end), pixel(speed, sizes.start));
        canvas.draw(&PathElement::new([top, (x, bottom)], GRID))?;
        canvas.draw_text(&label, &text_style(HPos::Center), (x, bottom + 16))?;
    }

    let (edge, bottom) = pixel(speeds.end, sizes.start);
    let places: Vec<_> =
        marks.iter().map(|it| it.speeds.map(|x| pixel(x.log10(), it.size))).collect();
    let heights = spread(places.iter().map(|[(_, y), _]| *y).collect(), bottom);
    for ((mark, &[there, back]), y) in marks.iter().zip(&places).zip(heights) {
        let colour = COLOURS[mark.group % COLOURS.len()];
        let leader = [there.min(back), (edge, there.1), (edge + GAP_WIDTH - 4, y)];
        canvas.draw(&PathElement::new(leader, colour.mix(0.35)))?;
        canvas.draw(&Circle::new(there, 4, colour.filled()))?;
        canvas.draw(&Circle::new(back, 5, colour))?;
        let style = text_style(HPos::Left).color(&colour);
        canvas.draw_text(&mark.label, &style, (edge + GAP_WIDTH, y))?;
    }
    Ok(canvas.present()?)
}

fn draw_title(canvas: &Canvas, title: &str) -> Result<()> {
    let style = text_style(HPos::Left);
    canvas.draw_text(title, &style, (100, 18))?;
    for (x, word, fill) in [(105, "compress", BLACK.filled()), (215, "decompress", BLACK.into())] {
        canvas.draw(&Circle::new((x, 44), 4, fill))?;
        canvas.draw_text(word, &style, (x + 10, 44))?;
    }
    Ok(())
}

fn text_style(anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(FONT.into_font()).pos(Pos::new(anchor, VPos::Center))
}

/// The range of `values`, with a margin of at least `least` at each end.
fn padded(values: impl Iterator<Item = f64> + Clone, least: f64) -> Range<f64> {
    let (low, high) = (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
    let margin = ((high - low) / 20.0).max(least);
    low - margin..high + margin
}

/// The round speeds within a range of powers of ten, each as its power and its text.
fn ticks(powers: &Range<f64>) -> Vec<(f64, String)> {
    let leads: &[u8] = match powers.end - powers.start {
        ..1.5 => &[10, 15, 20, 30, 50, 70],
        ..4.0 => &[10, 20, 50],
        _ => &[10],
    };
    let exponents = powers.start.floor() as i32 - 1..powers.end.ceil() as i32;
    let speeds = exponents.flat_map(|exponent| {
        // An `f32` prints without the error of the product.
        leads.iter().map(move |&lead| (f64::from(lead) * 10f64.powi(exponent)) as f32)
    });
    let ticks = speeds.map(|speed| (f64::from(speed).log10(), speed.to_string()));
    ticks.filter(|(power, _)| powers.contains(power)).collect()
}

/// Moves heights, which are in order, a line apart, with none below `bottom`.
fn spread(mut heights: Vec<i32>, bottom: i32) -> Vec<i32> {
    let mut least = i32::MIN;
    for height in &mut heights {
        *height = least.max(*height);
        least = *height + LINE_HEIGHT;
    }
    let mut most = bottom;
    for height in heights.iter_mut().rev() {
        *height = most.min(*height);
        most = *height - LINE_HEIGHT;
    }
    heights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_labels_move_apart_and_others_stay() {
        assert_eq!(spread(vec![10, 10, 100, 195, 200], 200), [10, 28, 100, 182, 200]);
    }

    #[test]
    fn ticks_are_round_numbers() {
        let texts = |powers| ticks(&powers).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(texts(-1.2..-0.5), ["0.07", "0.1", "0.15", "0.2", "0.3"]);
        assert_eq!(texts(0.2..2.1), ["2", "5", "10", "20", "50", "100"]);
    }
}
