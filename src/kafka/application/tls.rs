//! Gives librdkafka the certificates that our own client uses. It reads no Java store, so all go as PEM.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::thread;

use openssl::error::ErrorStack;
use openssl::x509::{X509, X509VerifyResult};
use rdkafka::ClientConfig;

use crate::config::security::Verify;
use crate::kafka::Cause;
use crate::kafka::tls::{TlsClient, system_authorities};

/// OpenSSL's note that the certificate before it is trusted to vouch for servers, which
/// `openssl x509 -addtrust serverAuth` appends. In DER: SEQUENCE { SEQUENCE { id-kp-serverAuth } }.
const TRUSTED_FOR_SERVERS: [u8; 14] = [0x30, 12, 0x30, 10, 6, 8, 0x2b, 6, 1, 5, 5, 7, 3, 1];

/// Returns a pipe that must stay open until the client has been made.
pub(super) fn configure(config: &mut ClientConfig, client: &TlsClient) -> Result<Option<PipeReader>, Cause> {
    let tls = client.settings();
    if tls.server_name.is_some() && tls.verify == Verify::ChainAndName {
        let advice = "connect by the certificate's name, or set `tls.verify_hostname: false`";
        return Err(Cause::Unsupported(format!("librdkafka cannot check for `tls.server_name`; {advice}")));
    }
    config.set("enable.ssl.certificate.verification", (tls.verify != Verify::Nothing).to_string());
    config.set(
        "ssl.endpoint.identification.algorithm",
        if tls.verify == Verify::ChainAndName { "https" } else { "none" },
    );
    if let Some(path) = &tls.crl {
        config.set("ssl.crl.location", path.to_string_lossy());
    }

    let certificates = client.certificates();
    if let Some(client) = &certificates.client_key {
        let chain = [&client.certificate].into_iter().chain(&client.issuers);
        config.set("ssl.certificate.pem", as_pem(chain)?);
        config.set("ssl.key.pem", text(client.key.private_key_to_pem_pkcs8())?);
    }
    if let Some(authorities) = &certificates.authorities {
        return trust(config, authorities);
    }
    if let Some(file) = system_authorities() {
        config.set("ssl.ca.location", file.to_string_lossy());
    }
    Ok(None)
}

/// librdkafka follows a chain up to a root, where Java and our own client stop at any trusted certificate. It has
/// no setting for that, but OpenSSL also stops at a certificate that is marked as trusted. The mark survives only
/// in a file, and there may be nowhere to write one, so librdkafka is given the path of a pipe.
fn trust(config: &mut ClientConfig, authorities: &[X509]) -> Result<Option<PipeReader>, Cause> {
    let (roots, intermediates): (Vec<_>, Vec<_>) =
        authorities.iter().partition(|authority| authority.issued(authority) == X509VerifyResult::OK);
    if !roots.is_empty() {
        config.set("ssl.ca.pem", as_pem(roots)?);
    }
    if intermediates.is_empty() {
        return Ok(None);
    }
    let marked = intermediates.into_iter().map(as_trusted_pem).collect::<Result<String, _>>()?;
    let pipe = pipe_with(marked)
        .map_err(|error| Cause::Tls(format!("cannot pass the authorities to librdkafka: {error}")))?;
    config.set("ssl.ca.location", format!("/dev/fd/{}", pipe.as_raw_fd()));
    Ok(Some(pipe))
}

fn pipe_with(content: String) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    // A pipe holds only so much. The thread ends once all is written, or the reader is closed.
    thread::Builder::new().name("authorities".into()).spawn(move || writer.write_all(content.as_bytes()))?;
    Ok(reader)
}

fn as_trusted_pem(certificate: &X509) -> Result<String, Cause> {
    let marked = [&certificate.to_der().map_err(unwritable)?[..], &TRUSTED_FOR_SERVERS].concat();
    // 48 bytes make a line of 64 characters.
    let lines: Vec<_> = marked.chunks(48).map(openssl::base64::encode_block).collect();
    Ok(format!(
        "-----BEGIN TRUSTED CERTIFICATE-----\n{}\n-----END TRUSTED CERTIFICATE-----\n",
        lines.join("\n")
    ))
}

fn as_pem<'a>(certificates: impl IntoIterator<Item = &'a X509>) -> Result<String, Cause> {
    certificates.into_iter().map(|certificate| text(certificate.to_pem())).collect()
}

fn text(pem: Result<Vec<u8>, ErrorStack>) -> Result<String, Cause> {
    Ok(String::from_utf8_lossy(&pem.map_err(unwritable)?).into_owned())
}

fn unwritable(error: ErrorStack) -> Cause {
    Cause::Tls(format!("OpenSSL cannot write a certificate or key: {error}"))
}
