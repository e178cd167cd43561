//! How PostgreSQL's own client would read dates and times.
//!
//! `sqlx` logs in with `TimeZone` and `DateStyle` of its own, and after that no query can tell what the server's
//! are. So a second, short login asks, with a driver that sets neither.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// The session's `TimeZone` and `DateStyle`, as `psql` would have them.
pub async fn defaults(options: &PgConnectOptions) -> Result<[String; 2]> {
    // The URL has what no getter gives. Making it panics on some hosts and users.
    let url = options.clone().host("host").username("user").to_url_lossy();
    let extras: HashMap<_, _> = url.query_pairs().map(|(name, value)| (name.into(), value.into())).collect();
    let mut config = tokio_postgres::Config::new();
    config.user(options.get_username()).port(options.get_port());
    match options.get_socket() {
        Some(folder) => config.host_path(folder),
        None => config.host(options.get_host().trim_matches(['[', ']'])),
    };
    extras.get("hostaddr").and_then(|address: &String| address.parse().ok()).map(|address| config.hostaddr(address));
    url.password().map(|password| config.password(percent_decode_str(password).collect::<Vec<_>>()));
    options.get_database().map(|name| config.dbname(name));
    options.get_options().map(|options| config.options(options));
    config.ssl_mode(match options.get_ssl_mode() {
        PgSslMode::Disable | PgSslMode::Allow => SslMode::Disable,
        PgSslMode::Prefer => SslMode::Prefer,
        _ => SslMode::Require,
    });
    let (client, connection) = config.connect(MakeRustlsConnect::new(tls(options.get_ssl_mode(), &extras)?)).await?;
    let setting = |name, variable| {
        let given = std::env::var(variable).ok();
        given.or_else(|| connection.parameter(name).map(str::to_owned)).with_context(|| format!("it gave no {name}"))
    };
    let settings = [setting("TimeZone", "PGTZ")?, setting("DateStyle", "PGDATESTYLE")?];
    // Without its client the connection says goodbye, which keeps a warning out of the server's log.
    drop(client);
    connection.await.ok();
    Ok(settings)
}

/// The same checks and credentials as `sqlx` uses for these options.
fn tls(mode: PgSslMode, extras: &HashMap<String, String>) -> Result<ClientConfig> {
    let pem = |name: &str| {
        let read = |text: &String| text.strip_prefix("file: ").map_or_else(|| Ok(text.clone().into()), std::fs::read);
        extras.get(name).map(read).transpose().with_context(|| format!("cannot read {name}"))
    };
    let certificates = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    #[allow(deprecated, reason = "sqlx connects with this provider too")]
    let provider = crypto::ring::default_provider();
    let mut verifier =
        Verifier { mode, roots: RootCertStore::empty(), algorithms: provider.signature_verification_algorithms };
    if verifier.checks_issuer() {
        verifier.roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        verifier.roots.add_parsable_certificates(certificates(&pem("sslrootcert")?.unwrap_or_default())?);
    }
    let config = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let config = config.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match (pem("sslcert")?, pem("sslkey")?) {
        (Some(chain), Some(key)) => {
            config.with_client_auth_cert(certificates(&chain)?, PrivateKeyDer::from_pem_slice(&key)?)?
        }
        _ => config.with_no_client_auth(),
    })
}

/// Checks as much of a certificate as `sslmode` asks for.
#[derive(Debug)]
struct Verifier {
    mode: PgSslMode,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn checks_issuer(&self) -> bool {
        matches!(self.mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        issuers: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.checks_issuer() {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, &self.roots, issuers, now, self.algorithms.all)?;
            if matches!(self.mode, PgSslMode::VerifyFull) {
                verify_server_name(&own, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
