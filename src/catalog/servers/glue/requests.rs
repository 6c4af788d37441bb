//! Signed requests to Glue, tried again while it is busy. Its SDK is larger than all of firesteel.

use std::time::Duration;

use aws_config::default_provider::region::DefaultRegionChain;
use axum::http::Request;
use object_store::ClientOptions;
use object_store::aws::AwsAuthorizer;
use object_store::client::{HttpClient, HttpConnector, HttpError, ReqwestConnector};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::catalog::servers::records::{Failure, Reply};
use crate::error::{Error, Result};
use crate::storage::{AwsCredentials, root_cause};

pub const MOST_TRIES: u32 = 8;
pub const NOT_FOUND: &str = "EntityNotFoundException";
pub const ALREADY_EXISTS: &str = "AlreadyExistsException";
const TIMEOUT: Duration = Duration::from_secs(120);

/// What the settings say. The rest comes from AWS's usual variables and files.
#[derive(Clone, PartialEq)]
pub struct GlueAddress {
    pub account: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
}

pub fn is_passing(code: &str) -> bool {
    ["ThrottlingException", "InternalServiceException", "OperationTimeoutException"].contains(&code)
}

/// A random time, so that jobs which were throttled together do not come back together.
pub async fn pause(attempt: u32) {
    let longest = 50 << attempt;
    tokio::time::sleep(Duration::from_millis(rand::random_range(longest / 2..=longest))).await;
}

struct Service {
    url: String,
    region: String,
    credentials: AwsCredentials,
}

pub struct Requests {
    address: GlueAddress,
    http: HttpClient,
    service: OnceCell<Service>,
}

impl Requests {
    pub fn new(address: GlueAddress) -> Result<Self> {
        let options = ClientOptions::new().with_allow_http(true).with_timeout(TIMEOUT);
        let http = ReqwestConnector::default().connect(&options).map_err(Error::internal)?;
        Ok(Self { address, http, service: OnceCell::new() })
    }

    async fn find_service(&self) -> Result<Service> {
        let region = match &self.address.region {
            Some(region) => Some(region.clone()),
            None => DefaultRegionChain::builder().build().region().await.map(|it| it.to_string()),
        };
        let is_region =
            |name: &String| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        let region = region.filter(is_region).ok_or_else(|| {
            Error::argument("Glue needs a region. Set AWS_REGION, or spark.hadoop.aws.region.")
        })?;
        let variables =
            ["AWS_ENDPOINT_URL_GLUE", "AWS_ENDPOINT_URL"].map(|it| std::env::var(it).ok());
        let endpoint = self.address.endpoint.iter().chain(variables.iter().flatten());
        let url = match endpoint.into_iter().find(|endpoint| !endpoint.is_empty()) {
            Some(url) if url.contains("://") => url.clone(),
            Some(host) => format!("https://{host}"),
            None if region.starts_with("cn-") => format!("https://glue.{region}.amazonaws.com.cn"),
            None => format!("https://glue.{region}.amazonaws.com"),
        };
        let is_plain = |url: &url::Url| url.has_host() && url.password().is_none();
        let url = url::Url::parse(&url).ok().filter(is_plain);
        let url =
            url.ok_or_else(|| Error::argument("Glue's endpoint is not the URL of a host."))?;
        Ok(Service { url: url.into(), credentials: AwsCredentials::of_aws_chain(&region), region })
    }

    pub async fn send(&self, operation: &str, request: &Value) -> Reply<Value> {
        let service = self.service.get_or_try_init(|| self.find_service()).await?;
        let mut request = request.clone();
        if let Some(account) = &self.address.account {
            request["CatalogId"] = account.clone().into();
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            let failed = |why: String| {
                Error::External(format!("Glue at {} did not do {operation}: {why}", service.url))
            };
            let error = match self.exchange(service, operation, request.to_string()).await? {
                Ok((200, reply, _)) => return Ok(reply),
                Ok((status, reply, code)) => {
                    let message = reply.get("Message").unwrap_or(&reply["message"]).as_str();
                    let error = failed(format!("{status} {code}: {}", message.unwrap_or_default()));
                    match code.as_str() {
                        NOT_FOUND => return Err(Failure::Missing(error)),
                        ALREADY_EXISTS => return Err(Failure::Exists(error)),
                        _ if is_passing(&code) || status == 429 || status >= 500 => error,
                        _ => return Err(Failure::Refused(error)),
                    }
                }
                Err(error) => failed(root_cause(&error)),
            };
            if attempt == MOST_TRIES {
                return Err(Failure::Broken(error));
            }
            pause(attempt).await;
        }
    }

    /// The status, the reply and the code of its error.
    async fn exchange(
        &self,
        service: &Service,
        operation: &str,
        body: String,
    ) -> Result<Result<(u16, Value, String), HttpError>> {
        let mut request = Request::post(&service.url)
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", format!("AWSGlue.{operation}"))
            .body(body.into())
            .map_err(Error::internal)?;
        let keys = service.credentials.current().await?;
        AwsAuthorizer::new(&keys, "glue", &service.region).authorize(&mut request, None);
        let received = async {
            let (head, body) = self.http.execute(request).await?.into_parts();
            Ok((head, body.bytes().await?))
        };
        let (head, body) = match received.await {
            Ok(received) => received,
            Err(error) => return Ok(Err(error)),
        };
        let reply = match serde_json::from_slice::<Value>(&body) {
            Ok(reply) if reply.is_object() => reply,
            // An empty listing would pass for a table with no partitions.
            _ if head.status.is_success() && operation.contains("Get") => {
                return Err(Error::External(format!(
                    "The reply of {} is not Glue's.",
                    service.url
                )));
            }
            _ => Value::Null,
        };
        // Such as `namespace#Code` in the body, or `Code:address` in the header.
        let named = reply["__type"]
            .as_str()
            .or_else(|| head.headers.get("x-amzn-errortype")?.to_str().ok());
        let code = named.and_then(|name| name.split(':').next()?.rsplit('#').next());
        let code = code.unwrap_or_default().to_owned();
        Ok(Ok((head.status.as_u16(), reply, code)))
    }
}
