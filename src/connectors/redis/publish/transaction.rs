//! MULTI and EXEC on a server that is no cluster, with an eye on the memory that the queue takes.

use redis::{Cmd, Pipeline, Value, cmd};

use super::Publication;
use crate::connectors::redis::link::{Link, pipeline};
use crate::connectors::redis::schema::Stored;
use crate::error::{Error, Result};

/// It has a connection of its own. If it is dropped, nothing has happened.
pub struct Transaction<'a> {
    publication: &'a Publication<'a>,
    link: Link,
}

pub enum Executed {
    Replies(Vec<Value>),
    /// The replies were lost, but the schema shows that it ran.
    Unanswered(Error),
}

impl<'a> Transaction<'a> {
    /// It will not run if another overwrite has begun by then.
    pub async fn begin(publication: &'a Publication<'a>) -> Result<Self> {
        let link = Link::open(publication.links.endpoint.clone()).await?;
        link.ask::<()>(cmd("WATCH").arg(publication.table().claim_key())).await?;
        publication.staging.require_claim(publication.links).await?;
        link.ask::<()>(&cmd("MULTI")).await?;
        Ok(Self { publication, link })
    }

    pub async fn queue(&self, commands: &Pipeline) -> Result<()> {
        let Publication { guard, links, .. } = self.publication;
        guard.require_room(links.at(0).await?, commands).await?;
        self.link.run_all(commands).await
    }

    pub async fn queue_one(&self, command: Cmd) -> Result<()> {
        self.queue(&pipeline([command])).await
    }

    pub async fn execute(mut self) -> Result<Executed> {
        self.publication.guard.check_all(self.publication.links).await?;
        self.link.wait_without_limit();
        match self.link.try_all(pipeline([cmd("EXEC")])).await.map(|mut replies| replies.pop()) {
            Ok(Some(Value::Array(replies))) => Ok(Executed::Replies(replies)),
            Ok(Some(Value::ServerError(refusal))) => self.link.check(Err(refusal.into())),
            Ok(_) => Err(self.publication.staging.superseded()),
            Err(lost) => match self.has_run().await {
                Ok(true) => Ok(Executed::Unanswered(lost)),
                Ok(false) => Err(lost),
                Err(_) => Err(Error::External(format!(
                    "{lost} The table {} may be the old one or the new one. Run the write again.",
                    self.publication.table()
                ))),
            },
        }
    }

    async fn has_run(&self) -> Result<bool> {
        let staging = self.publication.staging;
        let links = self.publication.links.rediscover().await?;
        // A write to the watched key fails an EXEC that is still on its way.
        if staging.has_claim(&links).await? {
            staging.claim(&links).await?;
        }
        let stored = Stored::load(&links, &staging.table).await?;
        Ok(stored.is_some_and(|stored| stored.overwrite_id.as_ref() == Some(&staging.id)))
    }
}
