//! S3 credentials from Hadoop's keys or AWS's usual chain, renewed before they expire.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials as Keys;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use object_store::aws::AwsCredential;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::config::{S3Config, duration, parse_endpoint};
use crate::error::{Error, Result};
use crate::settings::Options;

/// Keys with no stated expiry are read again this often, since a file may have been given new ones.
const REREAD_AFTER: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const SESSION_LENGTH: Duration = Duration::from_secs(30 * 60);
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Provider {
    Temporary,
    Simple,
    Environment,
    Profile,
    WebIdentity,
    Machine,
    AwsChain,
    AssumedRole,
    Anonymous,
}

impl Provider {
    fn of_class(class: &str) -> Result<Self> {
        Ok(match class.rsplit('.').next().unwrap_or(class) {
            "TemporaryAWSCredentialsProvider" => Self::Temporary,
            "SimpleAWSCredentialsProvider" | "BasicAWSCredentialsProvider" => Self::Simple,
            "EnvironmentVariableCredentialsProvider" => Self::Environment,
            "ProfileCredentialsProvider" | "ProfileAWSCredentialsProvider" => Self::Profile,
            "WebIdentityTokenCredentialsProvider" | "WebIdentityTokenFileCredentialsProvider" => {
                Self::WebIdentity
            }
            "IAMInstanceCredentialsProvider"
            | "InstanceProfileCredentialsProvider"
            | "ContainerCredentialsProvider"
            | "EC2ContainerCredentialsProviderWrapper" => Self::Machine,
            "DefaultAWSCredentialsProviderChain" | "DefaultCredentialsProvider" => Self::AwsChain,
            "AssumedRoleCredentialProvider" => Self::AssumedRole,
            "AnonymousAWSCredentialsProvider" => Self::Anonymous,
            _ => return Err(Error::unsupported(format!("the credentials provider {class}"))),
        })
    }

    fn list(keys: &Options, key: &str) -> Result<Vec<Self>> {
        match keys.text(key) {
            Some(classes) => classes
                .split(',')
                .map(str::trim)
                .filter(|class| !class.is_empty())
                .map(Self::of_class)
                .collect(),
            None => Ok(vec![Self::Temporary, Self::Simple, Self::AwsChain]),
        }
    }

    fn origin(self) -> &'static str {
        match self {
            Self::Temporary => "fs.s3a.access.key, fs.s3a.secret.key and fs.s3a.session.token",
            Self::Simple => "fs.s3a.access.key and fs.s3a.secret.key",
            Self::Environment => "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN",
            Self::Profile => "the AWS profile",
            Self::WebIdentity => "AWS_WEB_IDENTITY_TOKEN_FILE",
            Self::Machine => "the container's or instance's role",
            Self::AwsChain => "the AWS_* variables, the AWS profile or the machine's role",
            Self::AssumedRole => "the role in fs.s3a.assumed.role.arn",
            Self::Anonymous => "anonymous access",
        }
    }
}

#[derive(Clone)]
pub struct Loaded {
    pub keys: Arc<AwsCredential>,
    provider: Provider,
    expiry: Option<SystemTime>,
    /// `None` for keys that stay.
    renew_at: Option<Instant>,
}

/// The keys that one process has loaded, for another to use.
#[derive(Clone, Serialize, Deserialize)]
pub struct LentKeys {
    access: String,
    secret: String,
    token: Option<String>,
    expiry: Option<SystemTime>,
    provider: Provider,
}

pub struct Credentials {
    providers: Vec<Provider>,
    settings: Options,
    region: Region,
    loaded: Mutex<Option<Loaded>>,
    renewing: tokio::sync::Mutex<()>,
}

impl Credentials {
    pub fn new(config: &S3Config) -> Result<Self> {
        Ok(Self {
            providers: Provider::list(&config.keys, "aws.credentials.provider")?,
            settings: config.keys.clone(),
            region: Region::new(config.region.clone()),
            loaded: Mutex::new(None),
            renewing: tokio::sync::Mutex::new(()),
        })
    }

    /// For another service, which has none of S3A's settings.
    pub fn of_aws_chain(region: &str) -> Self {
        Self {
            providers: vec![Provider::AwsChain],
            settings: Options::default(),
            region: Region::new(region.to_owned()),
            loaded: Mutex::new(None),
            renewing: tokio::sync::Mutex::new(()),
        }
    }

    /// Loads the first keys, unless the providers end in anonymous access.
    pub async fn check(&self) -> Result<()> {
        match self.current().await {
            Err(_) if self.providers.contains(&Provider::Anonymous) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub fn is_anonymous(&self) -> bool {
        self.loaded().is_none()
    }

    pub fn loaded(&self) -> Option<Loaded> {
        self.loaded.lock().clone()
    }

    pub fn lend(&self) -> Option<LentKeys> {
        self.loaded().map(|Loaded { keys, provider, expiry, .. }| LentKeys {
            access: keys.key_id.clone(),
            secret: keys.secret_key.clone(),
            token: keys.token.clone(),
            expiry,
            provider,
        })
    }

    /// This process may have another identity, so it looks for keys only if these run out.
    pub fn borrow(&self, lent: &LentKeys) {
        let LentKeys { access, secret, token, expiry, provider } = lent.clone();
        let loaded = Loaded::new(&Keys::new(access, secret, token, expiry, "driver"), provider);
        *self.loaded.lock() = Some(Loaded { renew_at: expiry.and(loaded.renew_at), ..loaded });
    }

    /// The keys to sign with now.
    pub async fn current(&self) -> Result<Arc<AwsCredential>> {
        let _only_one = self.renewing.lock().await;
        let old = self.loaded();
        if let Some(old) =
            old.as_ref().filter(|old| old.renew_at.is_none_or(|at| Instant::now() < at))
        {
            return Ok(old.keys.clone());
        }
        let timed_out = |_| Err(Error::External("Loading AWS credentials timed out.".to_owned()));
        let loaded = match (
            tokio::time::timeout(LOAD_TIMEOUT, self.load(&self.providers))
                .await
                .unwrap_or_else(timed_out),
            old,
        ) {
            (Ok((keys, provider)), _) => Loaded::new(&keys, provider),
            (Err(_), Some(old)) if old.expiry.is_none_or(|expiry| SystemTime::now() < expiry) => {
                Loaded { renew_at: Some(Instant::now() + RETRY_AFTER), ..old }
            }
            (Err(error), _) => return Err(error),
        };
        Ok(self.loaded.lock().insert(loaded).keys.clone())
    }

    /// The keys of the first provider that has any.
    async fn load(&self, providers: &[Provider]) -> Result<(Keys, Provider)> {
        for provider in providers.iter().take_while(|provider| **provider != Provider::Anonymous) {
            match self.ask(*provider).await? {
                Ok(keys) if !can_sign(&keys) => {
                    return Err(Error::argument(format!(
                        "The keys in {} hold a line break or another control character.",
                        provider.origin()
                    )));
                }
                Ok(keys) => return Ok((keys, *provider)),
                Err(CredentialsError::CredentialsNotLoaded(_)) => {}
                Err(error) => {
                    let cause = super::errors::root_cause(&error);
                    return Err(Error::External(format!(
                        "Cannot get AWS credentials from {}: {cause}",
                        provider.origin()
                    )));
                }
            }
        }
        let [access, secret, token] = self.static_keys();
        Err(Error::argument(match (access.and(secret), token) {
            (Some(_), None) if providers.contains(&Provider::Temporary) => {
                "fs.s3a.session.token is not set, but fs.s3a.aws.credentials.provider asks for temporary keys, which need their session token.".to_owned()
            }
            _ => {
                let origins: Vec<_> = providers.iter().map(|provider| provider.origin()).collect();
                format!("No AWS credentials were found in: {}.", origins.join("; "))
            }
        }))
    }

    /// Spark copies the environment's keys into Hadoop's. Here they are never mixed with the script's.
    fn static_keys(&self) -> [Option<String>; 3] {
        match ["access.key", "secret.key", "session.token"]
            .map(|key| self.settings.text(key).map(str::to_owned))
        {
            [None, None, _] if self.settings.text("aws.credentials.provider").is_some() => {
                ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
                    .map(|name| std::env::var(name).ok())
            }
            keys => keys,
        }
    }

    async fn ask(&self, provider: Provider) -> Result<Result<Keys, CredentialsError>> {
        let config = || ProviderConfig::without_region().with_region(Some(self.region.clone()));
        let absent = || Err(CredentialsError::not_loaded_no_source());
        Ok(match provider {
            Provider::Temporary | Provider::Simple => match self.static_keys() {
                [Some(_), Some(_), None] if provider == Provider::Temporary => absent(),
                [Some(access), Some(secret), token] => {
                    Ok(Keys::new(access, secret, token, None, "fs.s3a"))
                }
                [None, None, _] => absent(),
                _ => {
                    return Err(Error::argument(
                        "fs.s3a.access.key and fs.s3a.secret.key must be set together.",
                    ));
                }
            },
            Provider::Environment => {
                EnvironmentVariableCredentialsProvider::new().provide_credentials().await
            }
            Provider::Profile => self.profile(&config()).provide_credentials().await,
            Provider::WebIdentity => {
                WebIdentityTokenCredentialsProvider::builder()
                    .configure(&config())
                    .build()
                    .provide_credentials()
                    .await
            }
            Provider::Machine => match EcsCredentialsProvider::builder()
                .configure(&config())
                .build()
                .provide_credentials()
                .await
            {
                Err(CredentialsError::CredentialsNotLoaded(_)) => {
                    ImdsCredentialsProvider::builder()
                        .configure(&config())
                        .build()
                        .provide_credentials()
                        .await
                }
                outcome => outcome,
            },
            Provider::AwsChain => {
                DefaultCredentialsChain::builder()
                    .region(self.region.clone())
                    .build()
                    .await
                    .provide_credentials()
                    .await
            }
            Provider::AssumedRole => self.assume_role().await?.provide_credentials().await,
            Provider::Anonymous => absent(),
        })
    }

    #[expect(deprecated, reason = "the types' new names are in a crate that is not a dependency")]
    fn profile(&self, config: &ProviderConfig) -> ProfileFileCredentialsProvider {
        use aws_config::profile::profile_file::{ProfileFileKind, ProfileFiles};

        let mut profile = ProfileFileCredentialsProvider::builder().configure(config);
        if let Some(name) = self.settings.text("auth.profile.name") {
            profile = profile.profile_name(name);
        }
        if let Some(file) = self.settings.text("auth.profile.file") {
            let files = ProfileFiles::builder().with_file(ProfileFileKind::Credentials, file);
            profile = profile.profile_files(files.build());
        }
        profile.build()
    }

    async fn assume_role(&self) -> Result<AssumeRoleProvider> {
        let setting = |key: &str| self.settings.text(&format!("assumed.role.{key}"));
        let arn = setting("arn").ok_or_else(|| {
            Error::argument("AssumedRoleCredentialProvider needs fs.s3a.assumed.role.arn.")
        })?;
        let mut signers = Provider::list(&self.settings, "assumed.role.credentials.provider")?;
        signers.retain(|provider| *provider != Provider::AssumedRole);
        let (keys, _) = Box::pin(self.load(&signers)).await?;
        let region = setting("sts.endpoint.region")
            .map_or_else(|| self.region.clone(), |region| Region::new(region.to_owned()));
        let mut sts = aws_config::defaults(BehaviorVersion::latest())
            .region(region)
            .credentials_provider(keys);
        if let Some(endpoint) = setting("sts.endpoint") {
            sts = sts.endpoint_url(parse_endpoint(
                endpoint,
                &self.settings,
                "assumed.role.sts.endpoint",
            )?);
        }
        let length = duration(&self.settings, "assumed.role.session.duration", "s")?;
        let mut role = AssumeRoleProvider::builder(arn)
            .configure(&sts.load().await)
            .session_name(setting("session.name").unwrap_or("firesteel"))
            .session_length(length.unwrap_or(SESSION_LENGTH));
        if let Some(policy) = setting("policy") {
            role = role.policy(policy);
        }
        if let Some(id) = setting("external.id") {
            role = role.external_id(id);
        }
        Ok(role.build().await)
    }
}

/// The access key and the token are sent in headers.
fn can_sign(keys: &Keys) -> bool {
    let sent = [keys.access_key_id(), keys.session_token().unwrap_or_default()];
    !sent.iter().any(|text| text.contains(char::is_control))
}

impl Loaded {
    /// The settings or the place that the keys came from.
    pub fn origin(&self) -> &'static str {
        self.provider.origin()
    }

    fn new(keys: &Keys, provider: Provider) -> Self {
        let lifetime = keys
            .expiry()
            .map(|expiry| expiry.duration_since(SystemTime::now()).unwrap_or_default());
        Self {
            keys: Arc::new(AwsCredential {
                key_id: keys.access_key_id().to_owned(),
                secret_key: keys.secret_access_key().to_owned(),
                token: keys.session_token().map(str::to_owned),
            }),
            provider,
            expiry: keys.expiry(),
            // Half the lifetime is left for requests that are signed once and then retried.
            renew_at: Some(Instant::now() + lifetime.map_or(REREAD_AFTER, |lifetime| lifetime / 2)),
        }
    }
}
