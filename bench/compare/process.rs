//! Runs one child process to its end and measures it.

use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;
use std::{mem, thread};

/// The unit of `ru_maxrss`, in bytes.
const RESIDENT_SIZE_UNIT: f64 = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };

pub struct Finished {
    pub status: ExitStatus,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
}

impl Finished {
    pub fn timed_out(&self) -> bool {
        self.status.signal() == Some(libc::SIGALRM)
    }
}

pub fn run(mut command: Command, timeout_seconds: u32) -> io::Result<Finished> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // An alarm survives `exec` and kills by default, so the child keeps its own time limit.
    // SAFETY: `alarm` is async-signal-safe, so it may be called between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            libc::alarm(timeout_seconds);
            Ok(())
        });
    }

    let start = Instant::now();
    let mut child = command.spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    // Both pipes drain at once, or the child could block on the one that is not being read.
    let errors = thread::spawn(|| read_all(stderr));
    let output = read_all(stdout);
    let (status, usage) = wait_with_usage(child)?;
    let wall_seconds = start.elapsed().as_secs_f64();

    Ok(Finished {
        status,
        output: output?,
        errors: errors.join().map_err(|_| io::Error::other("cannot read standard error"))??,
        wall_seconds,
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_megabytes: usage.ru_maxrss as f64 * RESIDENT_SIZE_UNIT / 1e6,
    })
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Like `Child::wait`, which throws away the resources that the child used.
fn wait_with_usage(child: Child) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers lead to live locals of the types that `wait4` writes.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn seconds(time: libc::timeval) -> f64 {
    time.tv_sec as f64 + time.tv_usec as f64 / 1e6
}
