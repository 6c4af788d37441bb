//! What watches an application from its start to its stop.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::application::Application;
use super::log::LogWriter;
use super::ui::{Address, Server, Site};
use super::warn;
use crate::cluster::Driver;
use crate::error::Result;
use crate::session::Session;

const ROLL_CALL: Duration = Duration::from_secs(5);
/// How long a stop waits for the log's last write.
const LOG_PATIENCE: Duration = Duration::from_secs(10);

pub struct Monitor {
    pub application: Arc<Application>,
    pub url: Option<String>,
    server: Mutex<Option<Server>>,
    log: Mutex<Option<JoinHandle<()>>>,
    stopped: CancellationToken,
}

impl Monitor {
    /// `engine` is called only if something must run in the background.
    pub fn start(
        session: &Arc<Session>,
        driver: Option<Arc<Driver>>,
        engine: impl Fn() -> Result<Handle>,
    ) -> Result<Self> {
        let (settings, stopped) = (session.configuration().settings, CancellationToken::new());
        let is_logged = LogWriter::is_wanted(&settings)?;
        let application = Arc::new(Application::new(settings.clone(), is_logged)?);
        let (mut server, mut log) = (None, None);
        if settings.parsed("spark.ui.enabled")?.unwrap_or(true) {
            let address = Address::new(&settings, "spark.ui.port", 4040)?;
            server = Server::start(Site::Live(application.clone()), address)
                .inspect_err(|error| warn(format_args!("running without the web UI. {error}")))
                .ok();
        }
        if let Some(driver) = driver {
            let roll_calls = follow_executors(driver, application.clone());
            engine()?.spawn(stopped.clone().run_until_cancelled_owned(roll_calls));
        }
        if is_logged {
            let writer = LogWriter::new(application.clone(), session.clone());
            log = Some(engine()?.spawn(writer.run(stopped.clone())));
        }
        let url = server.as_ref().map(|server| server.url.clone());
        Ok(Self { application, url, server: server.into(), log: log.into(), stopped })
    }

    /// Frees the port, and gives the wait for the log's end if there is a log.
    pub fn stop(&self) -> Option<impl Future<Output = ()> + use<>> {
        self.application.close();
        self.stopped.cancel();
        self.server.lock().take();
        let mut log = self.log.lock().take()?;
        Some(async move {
            if tokio::time::timeout(LOG_PATIENCE, &mut log).await.is_err() {
                log.abort();
                warn("the event log is incomplete, as its store did not answer in time");
            }
        })
    }
}

async fn follow_executors(driver: Arc<Driver>, application: Arc<Application>) {
    loop {
        if let Ok(executors) = driver.executors().await {
            application.see_executors(executors);
        }
        tokio::time::sleep(ROLL_CALL).await;
    }
}
