//! Time for other tools to show: folded stacks for flame graphs, and the names of traces for Linux `perf`.

use crate::stats::{Event, Phase, Report, StackFrame};
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Trace => "trace",
        Phase::Interpreter | Phase::Hooked => "interpreter",
        Phase::Library => "library",
        Phase::Exit => "exit",
        Phase::Compiler => "compiler",
        Phase::Collector => "collector",
    }
}

/// Neither format has a way to quote its separators.
fn plain(name: &str) -> String {
    name.replace(|letter: char| letter == ';' || letter.is_control(), "_")
}

/// A line for each stack: its frames from the outermost, what was being done there, and the microseconds.
pub fn write_folded(report: &Report, mut file: impl Write) -> io::Result<()> {
    let frame = |frame: &StackFrame| plain(&format!("{} ({})", frame.function, frame.at));
    let (names, mut totals): (Vec<_>, _) =
        (report.timing.frames.iter().map(frame).collect(), BTreeMap::<_, f64>::new());
    for stack in &report.timing.stacks {
        let frames: Vec<_> = stack.frames.iter().map(|&index| &names[index as usize]).collect();
        *totals.entry((frames, phase_name(stack.phase))).or_default() += stack.seconds;
    }
    for ((frames, phase), seconds) in totals {
        frames.iter().try_for_each(|name| write!(file, "{name};"))?;
        writeln!(file, "[{phase}] {:.0}", 1e6 * seconds)?;
    }
    file.flush()
}

/// The line of a perf map for a trace that has just been compiled.
pub fn perf_map_line(event: &Event) -> Option<String> {
    let (code, trace) = (event.code.as_ref()?, event.trace?);
    Some(format!("{:x} {:x} trace {trace} {}\n", code.start, code.len(), plain(&event.at.to_string())))
}
