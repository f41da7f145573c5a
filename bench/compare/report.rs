//! Prints the figures: a row for each program as it finishes, then the means, the worst cases and the failures.

use crate::engine::Engine;
use crate::suite::Program;
use crate::trial::{Cost, Outcome};

/// The width of a cell that holds a time, a ratio and a memory size.
const CELL_WIDTH: usize = 24;

struct Row {
    name: String,
    /// One for each engine.
    outcomes: Vec<Outcome>,
}

impl Row {
    fn cost(&self, engine: usize) -> Option<Cost> {
        self.outcomes[engine].as_ref().ok().copied()
    }

    fn seconds(&self, engine: usize) -> Option<f64> {
        Some(self.cost(engine)?.seconds)
    }

    /// How many times as fast `engine` is as the fastest of those `rivals` that ran the program.
    fn speedup(&self, engine: usize, rivals: &[usize]) -> Option<f64> {
        let fastest = rivals.iter().filter_map(|&rival| self.seconds(rival)).reduce(f64::min)?;
        Some(fastest / self.seconds(engine)?)
    }
}

pub struct Report<'a> {
    engines: &'a [Engine],
    name_width: usize,
    rows: Vec<Row>,
}

impl<'a> Report<'a> {
    /// Prints the table's heading.
    pub fn begin(engines: &'a [Engine], programs: &[Program]) -> Self {
        let name_width = programs.iter().map(|program| program.name.len()).max().unwrap_or(0);
        let report = Report { engines, name_width, rows: Vec::new() };
        println!("Best time, that time over the first column's, and peak memory\n");
        report.print_line("", |engine| Some(engines[engine].label.clone()));
        report
    }

    /// Prints one program's row.
    pub fn add(&mut self, name: &str, outcomes: Vec<Outcome>) {
        let row = Row { name: name.to_owned(), outcomes };
        self.print_line(name, |engine| {
            let Some(Cost { seconds, peak_megabytes }) = row.cost(engine) else {
                return (!self.engines[engine].is_peer).then(|| "FAILED".to_owned());
            };
            let ratio = row.speedup(0, &[engine]).map(|ratio| format!("{ratio:.2}x")).unwrap_or_default();
            Some(format!("{seconds:.3}s {ratio:>7} {peak_megabytes:>5.0} MB"))
        });
        self.rows.push(row);
    }

    /// Prints all that follows the table.
    pub fn finish(&self) {
        self.print_growth();
        self.print_speedups();
        self.print_failures();
    }

    pub fn offramp_failed(&self) -> bool {
        self.failures().any(|(_, engine, _)| !engine.is_peer)
    }

    fn print_line(&self, name: &str, cell: impl Fn(usize) -> Option<String>) {
        print!("{name:0$}", self.name_width);
        for (index, engine) in self.engines.iter().enumerate() {
            print!("  {:>1$}", cell(index).as_deref().unwrap_or("-"), engine.label.len().max(CELL_WIDTH));
        }
        println!();
    }

    /// NAME-large does the job of NAME-small at ten times the size, so their ratio shows how the cost grows.
    fn print_growth(&self) {
        let pairs = self.rows.iter().filter_map(|large| {
            let job = large.name.strip_suffix("-large")?;
            let small = self.rows.iter().find(|row| row.name.strip_suffix("-small") == Some(job))?;
            Some((job, small, large))
        });
        for (index, (job, small, large)) in pairs.enumerate() {
            if index == 0 {
                println!("\nTime of NAME-large over NAME-small");
            }
            self.print_line(job, |engine| Some(format!("{:.1}x", large.seconds(engine)? / small.seconds(engine)?)));
        }
    }

    /// Sets the first engine, and every offramp engine, against each engine after it and against the fastest peer.
    fn print_speedups(&self) {
        let count = self.engines.len();
        let peers: Vec<usize> = (0..count).filter(|&engine| self.engines[engine].is_peer).collect();
        for engine in (0..count - 1).filter(|engine| *engine == 0 || !peers.contains(engine)) {
            println!("\nSpeed of {} (higher is better)", self.engines[engine].label);
            for rival in engine + 1..count {
                self.print_speedup(engine, &[rival], &self.engines[rival].label);
            }
            if peers.len() > 1 && !peers.contains(&engine) {
                self.print_speedup(engine, &peers, "the fastest peer");
            }
        }
    }

    fn print_speedup(&self, engine: usize, rivals: &[usize], label: &str) {
        let speedups: Vec<(f64, &str)> =
            self.rows.iter().filter_map(|row| Some((row.speedup(engine, rivals)?, row.name.as_str()))).collect();
        let Some((worst, name)) = speedups.iter().min_by(|left, right| left.0.total_cmp(&right.0)) else {
            println!("  against {label:20} no program ran on both");
            return;
        };
        let mean = (speedups.iter().map(|(speedup, _)| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
        let coverage = format!("{} of {} programs", speedups.len(), self.rows.len());
        println!("  against {label:20} geometric mean {mean:5.2}x over {coverage}, worst {worst:.2}x ({name})");
    }

    fn print_failures(&self) {
        for (index, (name, engine, why)) in self.failures().enumerate() {
            if index == 0 {
                println!("\nNot measured");
            }
            println!("  {name} on {}: {why}", engine.label);
        }
    }

    fn failures(&self) -> impl Iterator<Item = (&String, &Engine, &String)> {
        self.rows.iter().flat_map(|row| {
            let outcomes = self.engines.iter().zip(&row.outcomes);
            outcomes.filter_map(|(engine, outcome)| Some((&row.name, engine, outcome.as_ref().err()?)))
        })
    }
}
