//! The options that ask for reports, and writing those however the run ends.

use crate::jit::emit::Arch;
use crate::jit::observe::{Detail, Listener, Watch};
use crate::jit::policy::Params;
use crate::report::{self, Page, Section, Stage};
use crate::{Error, Result, Vm};
use clap::Args as _;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Reports, to standard error or a file")]
pub struct ReportArgs {
    /// Say where the time went and what to change; or show exits, invalidations, traces, regalloc, inlining,
    /// splitting, compile, gc, lines, all
    #[arg(long, value_name = "SECTION,...", value_delimiter = ',', num_args = 0.., require_equals = true)]
    #[arg(hide_possible_values = true)]
    jit_stats: Option<Vec<Section>>,
    /// Write all statistics as JSON
    #[arg(long, value_name = "FILE")]
    jit_stats_json: Option<PathBuf>,
    /// Write one HTML page to explore: findings, source, a flame graph, and each trace down to its machine code
    #[arg(long, value_name = "FILE")]
    jit_report: Option<PathBuf>,
    /// Write sampled time as folded stacks, for flame graphs
    #[arg(long, value_name = "FILE")]
    jit_profile: Option<PathBuf>,
    /// Write /tmp/perf-PID.map, so that Linux perf can name the traces
    #[arg(long)]
    jit_perf_map: bool,
    /// Explain a reason that a report names, and exit; alone, list them all
    #[arg(long, value_name = "REASON", num_args = 0..=1, require_equals = true)]
    jit_explain: Option<Option<String>>,
    /// Say what changed between two JSON files, and exit
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set)]
    jit_compare: Vec<PathBuf>,
    /// Print a line for each compile, link, invalidation, split and limit reached
    #[arg(long)]
    jit_log: bool,
    /// Print each trace as bytecode, ir, passes, opt, regalloc, asm
    #[arg(long, value_name = "STAGE,...", value_delimiter = ',', hide_possible_values = true)]
    jit_dump: Vec<Stage>,
    /// Dump the machine code of x86-64 or aarch64, whatever the host
    #[arg(long, value_name = "ARCH")]
    jit_dump_target: Option<Arch>,
}

/// The reports that are due when the run ends.
pub struct Reports {
    sections: Option<Vec<Section>>,
    files: Vec<(Format, PathBuf, File)>,
    /// The script's name.
    title: String,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Html,
    Folded,
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn print(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::Options(format!("cannot write {}: {error}", path.display()))
}

/// Where `perf` looks. The folder is everyone's, so whatever has that name already is removed and never written to.
fn create_perf_map() -> Result<File> {
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    let _ = std::fs::remove_file(&path);
    File::options().write(true).create_new(true).mode(0o600).open(&path).map_err(|error| unwritable(&path, error))
}

/// What `--jit-param help` prints.
pub fn parameters() -> String {
    let mut page = Page::new(has_colour(&io::stdout()));
    let rows = Params::default().list().into_iter().map(|(name, value, meaning)| [name.into(), value, meaning.into()]);
    page.table(["--jit-param NAME=VALUE", ">default", ""], rows, usize::MAX);
    page.finish()
}

/// The command line as the script sees it in `arg`, where the last `script_words` are its own. Without the options
/// for reports, an observed run has the very same heap as a plain one, and so collects at the same moments.
pub fn without_reports(mut words: Vec<OsString>, script_words: usize) -> Vec<OsString> {
    let (command, script) =
        (ReportArgs::augment_args(clap::Command::new("")), words.split_off(words.len() - script_words));
    let (mut words, mut kept) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let name = text.strip_prefix("--").and_then(|option| option.split('=').next());
        match command.get_arguments().find(|arg| arg.get_long() == name) {
            Some(arg) if arg.get_action().takes_values() && !arg.is_require_equals_set() && !text.contains('=') => {
                drop(words.next())
            }
            Some(_) => {}
            None => kept.push(word),
        }
    }
    [kept, script].concat()
}

impl ReportArgs {
    /// What to print in place of running anything, if an option asks for that. `word` follows the options.
    pub fn answer(&self, word: Option<&str>) -> Option<std::result::Result<String, String>> {
        let colour = has_colour(&io::stdout());
        if let [old, new] = &self.jit_compare[..] {
            return Some(report::compare(old, new, colour));
        }
        let reason = self.jit_explain.as_ref()?.as_deref().or(word);
        Some(reason.map_or_else(|| Ok(report::list_reasons()), |reason| report::explain(reason, colour)))
    }

    /// Opens the files, so that a wrong path is found out before the script runs, and has `vm` observed.
    pub fn start(&self, vm: &mut Vm, title: String) -> Result<Reports> {
        let mut files = Vec::new();
        for (format, path) in [
            (Format::Json, &self.jit_stats_json),
            (Format::Html, &self.jit_report),
            (Format::Folded, &self.jit_profile),
        ] {
            let Some(path) = path else { continue };
            files.push((format, path.clone(), File::create(path).map_err(|error| unwritable(path, error))?));
        }
        let reports = Reports { sections: self.jit_stats.clone(), files, title };
        let (pages, listener) =
            (self.jit_report.is_some(), self.listener(self.jit_perf_map.then(create_perf_map).transpose()?));
        if reports.are_due() || listener.is_some() {
            let (samples, listings) = (reports.are_due(), pages || !self.jit_dump.is_empty());
            let detail = match &reports.sections {
                sections if pages || self.jit_stats_json.is_some() || sections.iter().flatten().next().is_some() => {
                    Detail::Full
                }
                sections if sections.is_some() || self.jit_log => Detail::Brief,
                _ if samples => Detail::Time,
                _ => Detail::Traces,
            };
            let callers = pages || self.jit_profile.is_some();
            vm.watch(Watch { detail, samples, callers, listings, pages, target: self.jit_dump_target, listener });
        }
        Ok(reports)
    }

    fn listener(&self, mut perf_map: Option<File>) -> Option<Listener> {
        let (log, stages, colour) = (self.jit_log, self.jit_dump.clone(), has_colour(&io::stderr()));
        (log || !stages.is_empty() || perf_map.is_some()).then(|| -> Listener {
            Box::new(move |event, listing| {
                if log {
                    print(&report::log_line(event));
                }
                if let Some((file, line)) = perf_map.as_mut().zip(report::perf_map_line(event)) {
                    let _ = file.write_all(line.as_bytes());
                }
                if let Some(listing) = listing.filter(|_| !stages.is_empty()) {
                    print(&report::dump(event, listing, &stages, colour));
                }
            })
        })
    }
}

impl Reports {
    fn are_due(&self) -> bool {
        self.sections.is_some() || !self.files.is_empty()
    }

    /// A file that cannot be written does not keep the others from being.
    pub fn write(&self, vm: &Vm) -> Result<()> {
        let Some(stats) = self.are_due().then(|| vm.stats()).flatten() else { return Ok(()) };
        if let Some(sections) = &self.sections {
            print(&report::text(&stats, sections, has_colour(&io::stderr())));
        }
        let write = |(format, path, file): &(Format, PathBuf, File)| {
            let file = BufWriter::new(file);
            let written = match format {
                Format::Json => report::write_json(&stats, file),
                Format::Html => report::write_html(&stats, &self.title, file),
                Format::Folded => report::write_folded(&stats, file),
            };
            written.map_err(|error| unwritable(path, error))
        };
        self.files.iter().map(write).collect::<Vec<_>>().into_iter().collect()
    }
}
