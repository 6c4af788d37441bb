//! Progress on stderr: one line that redraws itself on a terminal, and plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use crate::events::{Job, Phase, Tally};

/// Quicker work shows nothing.
const QUIET_FOR: Duration = Duration::from_secs(1);
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(5);

/// Takes a line, and whether it lasts or the next one replaces it. Returns whether it showed it.
type Console = fn(&str, bool) -> bool;

static CONSOLE: OnceLock<Console> = OnceLock::new();

fn on_console(line: &str, lasts: bool) -> bool {
    CONSOLE.get().is_some_and(|show| show(line, lasts))
}

pub struct Progress {
    job: Job,
    started: Instant,
    /// How many phases have had their closing line.
    summarised: usize,
    last_line: Option<Instant>,
    stopping: bool,
    is_on_console: bool,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(job: &Job) -> Self {
        Self {
            job: job.clone(),
            started: Instant::now(),
            summarised: 0,
            last_line: None,
            stopping: false,
            is_on_console: false,
            bar: None,
        }
    }

    /// From now on, every line is offered to `console` before it goes to stderr.
    pub fn redirect(console: Console) {
        CONSOLE.get_or_init(|| console);
    }

    /// Prints a line that lasts, wherever progress goes.
    pub fn notice(line: &str) {
        let line = format!("firesteel: {line}");
        if !on_console(&line, true) {
            // A closed terminal must not end the job.
            drop(writeln!(std::io::stderr(), "{line}"));
        }
    }

    /// To be called several times a second.
    pub fn tick(&mut self) {
        let phases = self.job.phases();
        let Some(current) = phases.last().filter(|_| self.started.elapsed() >= QUIET_FOR) else {
            return;
        };
        self.summarise(&phases, phases.len() - 1);
        if self.job.is_cancelled() {
            if !std::mem::replace(&mut self.stopping, true) {
                self.print("stopping, and leaving the output whole; interrupt again not to wait");
            }
            return;
        }
        if on_console(&format!("firesteel: {}", under_way(current)), false) {
            self.is_on_console = true;
        } else if std::io::stderr().is_terminal() {
            let style = || {
                ProgressStyle::with_template("{spinner} {wide_msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_spinner())
            };
            self.bar
                .get_or_insert_with(|| ProgressBar::new_spinner().with_style(style()))
                .set_message(under_way(current));
            self.bar.iter().for_each(ProgressBar::tick);
        } else if self.last_line.is_none_or(|last| last.elapsed() >= PLAIN_LINE_EVERY) {
            self.print(&under_way(current));
            self.last_line = Some(Instant::now());
        }
    }

    pub fn finish(mut self, succeeded: bool) {
        if succeeded && self.started.elapsed() >= QUIET_FOR {
            let phases = self.job.phases();
            self.summarise(&phases, phases.len());
        }
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        if self.is_on_console {
            on_console("", false);
        }
    }

    /// Prints the closing lines of the first `ended` phases.
    fn summarise(&mut self, phases: &[Tally], ended: usize) {
        for index in std::mem::replace(&mut self.summarised, ended)..ended {
            let (tally, next) = (&phases[index], phases.get(index + 1));
            let seconds =
                (next.map_or_else(Instant::now, |next| next.began) - tally.began).as_secs_f64();
            let rows = format!("{} rows, {}", HumanCount(tally.units), DecimalBytes(tally.bytes));
            match tally.phase {
                Phase::Running if next.is_some_and(|next| next.phase == Phase::Inferring) => {
                    self.print("a record does not fit the sampled schema, so the schema is widened and the job starts again");
                }
                Phase::Running if tally.units > 0 => {
                    self.print(&format!("read {rows} in {seconds:.1} s"))
                }
                Phase::Inferring => {
                    self.print(&format!("inferred the schema from {rows} in {seconds:.1} s"))
                }
                Phase::Committing if tally.units == 0 && next.is_some() => {}
                Phase::Committing => self.print(&format!(
                    "committed {} file{} in {seconds:.1} s",
                    HumanCount(tally.units),
                    if tally.units == 1 { "" } else { "s" }
                )),
                _ => {}
            }
            self.last_line =
                self.last_line.filter(|_| next.is_none_or(|next| next.began.elapsed() < QUIET_FOR));
        }
    }

    fn print(&self, line: &str) {
        let print = || Self::notice(line);
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }
}

fn under_way(tally: &Tally) -> String {
    let Tally { units, expected, bytes, .. } = *tally;
    let elapsed = tally.began.elapsed();
    let rows = || {
        let rate = |amount: u64| (amount as f64 / elapsed.as_secs_f64()) as u64;
        let total = if expected > units {
            format!(" of about {}", HumanCount(expected))
        } else {
            String::new()
        };
        format!(
            "{}{total} rows, {}, {} rows/s, {}/s",
            HumanCount(units),
            DecimalBytes(bytes),
            HumanCount(rate(units)),
            DecimalBytes(rate(bytes))
        )
    };
    let doing = match tally.phase {
        Phase::WaitingForLock => {
            return "waiting for another writer's lock on the output".to_owned();
        }
        Phase::Inferring => format!("inferring the schema: {}", rows()),
        // Cached rows and local ones are not counted.
        Phase::Running if units == 0 => "running".to_owned(),
        Phase::Running => format!("reading: {}", rows()),
        Phase::Committing if expected == 0 => "committing".to_owned(),
        Phase::Committing => {
            format!("committing: {} of {} files", HumanCount(units), HumanCount(expected))
        }
    };
    let left = Duration::try_from_secs_f64(
        elapsed.as_secs_f64() * (expected as f64 - units as f64) / units as f64,
    );
    match left {
        Ok(left) if expected > units => format!(
            "{doing}, {:#} left",
            HumanDuration(left.min(Duration::from_secs(u32::MAX.into())))
        ),
        _ => doing,
    }
}
