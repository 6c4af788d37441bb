//! The templates, which escape every value, and the filters that print amounts.

use std::sync::LazyLock;

use indicatif::{DecimalBytes, HumanCount};
use minijinja::{AutoEscape, Environment, Value};

use crate::error::{Error, Result};
use crate::events::Millis;

const TEMPLATES: [(&str, &str); 8] = [
    ("base.html", include_str!("templates/base.html")),
    ("parts.html", include_str!("templates/parts.html")),
    ("jobs.html", include_str!("templates/jobs.html")),
    ("job.html", include_str!("templates/job.html")),
    ("executors.html", include_str!("templates/executors.html")),
    ("settings.html", include_str!("templates/settings.html")),
    ("runs.html", include_str!("templates/runs.html")),
    ("problem.html", include_str!("templates/problem.html")),
];

pub fn render(template: &str, context: Value) -> Result<String> {
    static ENVIRONMENT: LazyLock<Result<Environment>> = LazyLock::new(environment);
    let template = ENVIRONMENT.as_ref().map_err(Error::clone)?.get_template(template);
    template.and_then(|template| template.render(context)).map_err(Error::internal)
}

fn environment() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.add_filter("number", |count: u64| HumanCount(count).to_string());
    environment.add_filter("bytes", |bytes: u64| DecimalBytes(bytes).to_string());
    environment.add_filter("duration", duration);
    environment.add_filter("moment", moment);
    environment.add_filter("clip", clip);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).map_err(Error::internal)?;
    }
    Ok(environment)
}

fn duration(time: Millis) -> String {
    let seconds = (time / 1e3) as u64;
    match time {
        ..=0.0 => "0".to_owned(),
        ..9.95 => format!("{time:.1} ms"),
        ..999.5 => format!("{time:.0} ms"),
        ..60e3 => format!("{:.1} s", time / 1e3),
        ..3600e3 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// In the time zone of the machine that serves the page.
fn moment(moment: Millis) -> String {
    let moment = jiff::Timestamp::from_millisecond(moment as i64).unwrap_or_default();
    moment.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
