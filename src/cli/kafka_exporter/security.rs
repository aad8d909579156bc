//! kafka_exporter's `--tls.*` and `--sasl.*` flags. kafka_exporter ignores those that the mechanism does not use,
//! whereas our own settings refuse them, so only the flags that the mechanism needs are translated.

use std::fs::File;

use super::flags::alias;
use super::translator::{Translator, flag_error};
use crate::config::{Error, Flag};

const CLIENT_ID: &Flag = &alias("sasl.username", "sasl.client_id");
const CLIENT_SECRET: &Flag = &alias("sasl.password", "sasl.client_secret");
const PRINCIPAL: &Flag = &alias("sasl.username", "sasl.principal");

pub(super) fn tls(translator: &mut Translator) -> Result<(), Error> {
    if !translator.given.is_on("tls.enabled") {
        return Ok(());
    }
    // Set even when false, because TLS is turned on by having any key under `tls`.
    let skips_verification = translator.given.is_on("tls.insecure-skip-tls-verify");
    translator.set("tls.insecure-skip-tls-verify", skips_verification);
    translator.copy("tls.server-name");
    translator.copy("tls.ca-file");

    let pair = ["tls.cert-file", "tls.key-file"].map(|name| translator.given.text(name));
    let is_readable = |path: &String| File::open(path).is_ok();
    match pair {
        [None, None] => {}
        // The charts name both files even where the Secret holds only an authority.
        _ if !pair.iter().flatten().any(is_readable) => translator.result.warnings.push(
            "neither --tls.cert-file nor --tls.key-file can be read, so no client certificate is shown"
                .to_owned(),
        ),
        [Some(cert), Some(key)] => {
            translator.set("tls.cert-file", cert);
            translator.set("tls.key-file", key);
        }
        [Some(_), None] => return Err(flag_error("tls.key-file", "missing, and --tls.cert-file needs it")),
        [None, Some(_)] => return Err(flag_error("tls.cert-file", "missing, and --tls.key-file needs it")),
    }
    Ok(())
}

pub(super) fn sasl(translator: &mut Translator) -> Result<(), Error> {
    if !translator.given.is_on("sasl.enabled") {
        return Ok(());
    }
    let name = translator.given.text("sasl.mechanism").unwrap_or_default();
    let (mechanism, take_flags): (_, fn(&mut Translator) -> _) =
        match name.trim().to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "plain" => ("PLAIN", password),
            "scramsha256" => ("SCRAM-SHA-256", password),
            "scramsha512" => ("SCRAM-SHA-512", password),
            "oauthbearer" => ("OAUTHBEARER", token),
            "awsiam" => ("AWS_MSK_IAM", aws_iam),
            "gssapi" => ("GSSAPI", kerberos),
            _ => {
                let message = "must be plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi";
                return Err(flag_error("sasl.mechanism", message));
            }
        };
    translator.set("sasl.mechanism", mechanism);
    take_flags(translator)
}

fn flag_or_variable(translator: &mut Translator, name: &str, variable: &str) -> Result<String, Error> {
    if let Some(value) = translator.given.text(name) {
        return Ok(value);
    }
    let value = translator.variable(variable);
    let value = value
        .ok_or_else(|| flag_error(name, format_args!("this login needs it, or the variable {variable}")))?;
    value.to_str().map(str::to_owned).ok_or_else(|| Error::new("not UTF-8 text").at(variable))
}

fn user_and_password(translator: &mut Translator) -> Result<(String, String), Error> {
    let user = translator.require("sasl.username", "this login")?;
    Ok((user, flag_or_variable(translator, "sasl.password", "SASL_USER_PASSWORD")?))
}

fn password(translator: &mut Translator) -> Result<(), Error> {
    let (user, password) = user_and_password(translator)?;
    translator.set("sasl.username", user);
    translator.set("sasl.password", password);
    Ok(())
}

fn token(translator: &mut Translator) -> Result<(), Error> {
    if let Some(path) = translator.given.text("sasl.oauthbearer-token-file") {
        translator.set("sasl.oauthbearer-token-file", path);
        return Ok(());
    }
    let url = flag_or_variable(translator, "sasl.oauthbearer-token-url", "SASL_OAUTHBEARER_TOKEN_URL")?;
    translator.set("sasl.oauthbearer-token-url", url);
    let (id, secret) = user_and_password(translator)?;
    translator.set_as(CLIENT_ID, id);
    translator.set_as(CLIENT_SECRET, secret);
    if let Some(scopes) = translator.given.text("sasl.oauthbearer-scopes") {
        let scopes: Vec<_> = scopes.split([',', ' ']).filter(|scope| !scope.is_empty()).collect();
        translator.set("sasl.oauthbearer-scopes", scopes.join(" "));
    }
    Ok(())
}

fn aws_iam(translator: &mut Translator) -> Result<(), Error> {
    translator.copy("sasl.aws-region");
    Ok(())
}

fn kerberos(translator: &mut Translator) -> Result<(), Error> {
    let kind = translator.given.text("sasl.kerberos-auth-type").unwrap_or_default();
    if !kind.trim().eq_ignore_ascii_case("keytabAuth") {
        let message = "Kerberos with a password is not supported; give keytabAuth and --sasl.keytab-path";
        return Err(flag_error("sasl.kerberos-auth-type", message));
    }
    let user = translator.require("sasl.username", "Kerberos")?;
    let principal = match translator.given.text("sasl.realm") {
        Some(realm) if !user.contains('@') => format!("{user}@{realm}"),
        _ => user,
    };
    translator.set_as(PRINCIPAL, principal);
    let keytab = translator.require("sasl.keytab-path", "keytabAuth")?;
    translator.set("sasl.keytab-path", keytab);
    translator.copy("sasl.service-name");
    if let Some(path) = translator.given.text("sasl.kerberos-config-path") {
        // The library would ignore a missing file, and then report an unknown realm.
        File::open(&path).map_err(|cause| {
            flag_error("sasl.kerberos-config-path", format_args!("cannot read {path}: {cause}"))
        })?;
        translator.result.kerberos_config = Some(path);
    }
    Ok(())
}
