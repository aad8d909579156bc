//! The table of figures, with each target beside the ratio that was measured.

use crate::tools::Tool;

/// `None` where a figure was not measured, or the tool gave no whole page in time.
#[derive(Default)]
pub struct Figures {
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
    pub scrape: Option<f64>,
    pub first_page: Option<f64>,
    pub first_page_delayed: Option<f64>,
    pub requests: Option<f64>,
    pub wire: Option<f64>,
    pub broker_cpu: Option<f64>,
    pub series: Option<f64>,
    pub exact_ages: Option<f64>,
}

enum Target {
    None,
    /// At most this share of the best peer's figure.
    Fraction(f64),
    AtMost(f64),
}

type Row = (&'static str, fn(&Figures) -> Option<f64>, Target);

const ROWS: [Row; 10] = [
    ("CPU per refresh, s", |figures| figures.cpu, Target::Fraction(10.0)),
    ("Peak memory, MiB", |figures| figures.memory, Target::Fraction(6.0)),
    ("Scrape, s", |figures| figures.scrape, Target::Fraction(20.0)),
    ("First whole page, s", |figures| figures.first_page, Target::Fraction(1.0)),
    ("The same with 70 ms of delay, s", |figures| figures.first_page_delayed, Target::Fraction(1.0)),
    ("Requests per refresh", |figures| figures.requests, Target::AtMost(60.0)),
    ("MiB on the wire per refresh", |figures| figures.wire, Target::None),
    ("Broker CPU per refresh, s", |figures| figures.broker_cpu, Target::Fraction(3.0)),
    ("Series", |figures| figures.series, Target::None),
    (
        "Lagging groups with an exact age, %",
        |figures| figures.exact_ages.map(|share| share * 100.0),
        Target::None,
    ),
];

/// Plimsoll's figures come first, and then those of its drop-in mode, if that was measured.
pub fn print(measured: &[(Tool, Figures)]) {
    let drop_in = measured.iter().find(|(tool, _)| *tool == Tool::DropIn);
    let (ours, peers) = (&measured[0].1, &measured[1 + usize::from(drop_in.is_some())..]);
    let names: Vec<_> = measured.iter().map(|(tool, _)| tool.name()).collect();
    println!("\n| | {} | Target |\n|---|{}---|", names.join(" | "), "---|".repeat(names.len()));
    for (name, read, target) in ROWS {
        if measured.iter().all(|(_, figures)| read(figures).is_none()) {
            continue;
        }
        let cells: Vec<_> =
            measured.iter().map(|(_, figures)| read(figures).map_or("-".into(), rounded)).collect();
        let best = peers.iter().filter_map(|(_, figures)| read(figures)).min_by(f64::total_cmp);
        println!("| {name} | {} | {} |", cells.join(" | "), verdict(read(ours), best, &target));
    }
    let replaced = peers.iter().find(|(tool, _)| *tool == Tool::KafkaExporter);
    if let Some(((_, drop_in), (_, replaced))) = drop_in.zip(replaced) {
        let verdict = verdict(drop_in.cpu, replaced.cpu, &Target::Fraction(100.0));
        println!("\nCPU in kafka_exporter's place, against that tool alone. {verdict}");
    }
}

fn verdict(ours: Option<f64>, best: Option<f64>, target: &Target) -> String {
    let word = |met: bool| if met { "met" } else { "MISSED" };
    match (target, ours, best) {
        (Target::AtMost(most), Some(ours), _) => format!("at most {most}: {}", word(ours <= *most)),
        (Target::Fraction(times), Some(ours), Some(best)) => {
            format!("1/{times} of the best: {} (1/{})", word(ours * times <= best), rounded(best / ours))
        }
        (Target::None, ..) | (_, Some(_), None) => String::new(),
        (_, None, _) => word(false).into(),
    }
}

/// Two significant digits, or all of a whole number.
fn rounded(figure: f64) -> String {
    let decimals = (1.0 - figure.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{figure:.decimals$}")
}
