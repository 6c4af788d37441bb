//! Which page an address names.

use std::sync::Arc;

use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use minijinja::{Value, context};

use super::pages::{self, Paging};
use super::templates::render;
use crate::error::Result;
use crate::events::Status;
use crate::monitor::History;
use crate::monitor::application::Application;
use crate::monitor::record::Run;

pub enum Site {
    Live(Arc<Application>),
    History(History),
}

impl Site {
    pub(super) async fn answer(&self, uri: &Uri) -> Response {
        let path: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
        let page = uri.query().and_then(|query| query.strip_prefix("page=")?.parse().ok());
        let page = page.unwrap_or(0);
        let file =
            |kind, text: &'static str| ([(header::CONTENT_TYPE, kind)], text).into_response();
        let answer = match (self, path.as_slice()) {
            (_, ["style.css"]) => Ok(file("text/css", include_str!("templates/style.css"))),
            (_, ["icon.svg"]) => Ok(file("image/svg+xml", include_str!("templates/icon.svg"))),
            (Self::Live(application), path) => of_run(&application.run(), "", path, page),
            (Self::History(history), []) => runs(history, page).await,
            (Self::History(history), ["runs", name, path @ ..]) if History::is_name(name) => {
                match history.run(name).await {
                    Ok(run) => of_run(&run, &format!("/runs/{name}"), path, page),
                    Err(error) if error.condition() == Some("PATH_NOT_FOUND") => Ok(missing()),
                    Err(error) => Ok(problem(StatusCode::UNPROCESSABLE_ENTITY, &error.to_string())),
                }
            }
            _ => Ok(missing()),
        };
        answer
            .unwrap_or_else(|error| problem(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()))
    }
}

fn problem(status: StatusCode, message: &str) -> Response {
    let page = render("problem.html", context! { message, title => status.canonical_reason() });
    (status, Html(page.unwrap_or_default())).into_response()
}

fn missing() -> Response {
    problem(StatusCode::NOT_FOUND, "There is no such page. Only the newest jobs are kept.")
}

fn of_run(run: &Run, base: &str, path: &[&str], page: usize) -> Result<Response> {
    let is_running = run.app.status == Status::Running;
    let (template, content, refreshes) = match path {
        [] | ["jobs"] => ("jobs.html", pages::jobs(run, page), is_running),
        ["executors"] => ("executors.html", pages::executors(run), is_running),
        ["settings"] => ("settings.html", context! {}, false),
        ["jobs", id, rest @ ..] => match (id.parse().ok().and_then(|id| run.jobs.get(&id)), rest) {
            (Some(job), []) => ("job.html", pages::job(job), job.status == Status::Running),
            (Some(job), ["json"]) => return Ok(axum::Json(job).into_response()),
            _ => return Ok(missing()),
        },
        _ => return Ok(missing()),
    };
    let (app, damage) = (Value::from_serialize(&run.app), &run.damage);
    let page = render(template, context! { app, base, damage, refreshes, ..content })?;
    Ok(Html(page).into_response())
}

async fn runs(history: &History, page: usize) -> Result<Response> {
    let (names, others) = history.names().await?;
    let paging = Paging::new(page, names.len());
    let names = &names[paging.shown()];
    let row = |(name, app): (&String, Result<_>)| match app {
        Ok(app) => context! { name, app },
        Err(error) => context! { name, error => error.to_string() },
    };
    let runs: Vec<_> = names.iter().zip(history.applications(names).await).map(row).collect();
    Ok(Html(render("runs.html", context! { runs, others, paging })?).into_response())
}
