//! Turns kafka_exporter's flags into our settings. A flag that is not used causes a warning.

use std::ffi::OsString;
use std::fs::File;

use super::arguments::{GivenFlags, flag_error};
use super::flags::{self, IGNORED};
use super::pattern;
use crate::config::{Error, Flag, Sources, flag};
use crate::web::TlsFiles;

const DEFAULTS: &[(&str, &str)] = &[
    ("bootstrap_servers", "kafka:9092"),
    // Quotas may be set for this id.
    ("client_id", "kafka_exporter"),
    ("compat.names", "kafka_exporter"),
    ("compat.only", "true"),
    ("web.listen_address", ":9308"),
];

// Under OAUTHBEARER and Kerberos, these flags set other keys than the table says.
const CLIENT_ID: &Flag = &flag("", "sasl.username", "", "sasl.client_id", "");
const CLIENT_SECRET: &Flag = &flag("", "sasl.password", "", "sasl.client_secret", "");
const PRINCIPAL: &Flag = &flag("", "sasl.username", "", "sasl.principal", "");

/// Our settings for a kafka_exporter command line.
#[derive(Default)]
pub struct Translation {
    pub sources: Sources,
    pub server_tls: Option<TlsFiles>,
    pub kerberos_config: Option<String>,
    pub warnings: Vec<String>,
}

pub fn translate(arguments: &[String], environment: &[(OsString, OsString)]) -> Result<Translation, Error> {
    let mut translator = Translator { given: GivenFlags::parse(arguments)?, result: Translation::default() };
    translator.result.sources =
        Sources { flags: Vec::new(), environment: environment.to_vec(), defaults: DEFAULTS };
    translator.refuse_zookeeper()?;
    translator.cluster()?;
    translator.tls()?;
    translator.sasl()?;
    translator.metrics_endpoint();
    translator.server_tls()?;
    translator.log()?;
    Ok(translator.finish())
}

/// The flags that are still unread, and the settings made so far.
struct Translator {
    given: GivenFlags,
    result: Translation,
}

impl Translator {
    /// Sets the key that the table gives for a flag.
    fn set(&mut self, name: &str, value: impl ToString) {
        self.set_all(name, vec![value.to_string()]);
    }

    fn set_all(&mut self, name: &str, values: Vec<String>) {
        let flag = flags::find(name).expect("only flags of the table are translated");
        if !values.is_empty() {
            self.result.sources.flags.push((flag, values));
        }
    }

    /// For a flag whose value means the same to us.
    fn copy(&mut self, name: &str) {
        if let Some(value) = self.given.text(name) {
            self.set(name, value);
        }
    }

    fn refuse_zookeeper(&mut self) -> Result<(), Error> {
        let name = "use.consumelag.zookeeper";
        if self.given.is_on(name) {
            let message = "offsets kept in ZooKeeper are not read. Remove this flag; groups that commit to Kafka do not need it";
            return Err(flag_error(name, message));
        }
        Ok(())
    }

    fn cluster(&mut self) -> Result<(), Error> {
        let servers = self.given.all("kafka.server");
        self.set_all("kafka.server", servers);
        for name in ["topic.filter", "topic.exclude", "group.filter", "group.exclude"] {
            let Some(expression) = self.given.all(name).pop() else { continue };
            if expression.is_empty() && name.ends_with("exclude") {
                let warning = format!("--{name} is empty, which leaves out every name; ^$ leaves out none");
                self.result.warnings.push(warning);
            }
            self.set(name, pattern::for_whole_names(&expression).map_err(|cause| flag_error(name, cause))?);
        }
        Ok(())
    }

    fn tls(&mut self) -> Result<(), Error> {
        if !self.given.is_on("tls.enabled") {
            return Ok(());
        }
        // Set even when false, because TLS is turned on by having any key under `tls`.
        let skips_verification = self.given.is_on("tls.insecure-skip-tls-verify");
        self.set("tls.insecure-skip-tls-verify", skips_verification);
        self.copy("tls.server-name");
        self.copy("tls.ca-file");

        let pair = ["tls.cert-file", "tls.key-file"].map(|name| self.given.text(name));
        let is_readable = |path: &String| File::open(path).is_ok();
        match pair {
            [None, None] => {}
            // The charts name both files even where the Secret holds only an authority.
            _ if !pair.iter().flatten().any(is_readable) => self.result.warnings.push(
                "neither --tls.cert-file nor --tls.key-file can be read, so no client certificate is shown"
                    .to_owned(),
            ),
            [Some(cert), Some(key)] => {
                self.set("tls.cert-file", cert);
                self.set("tls.key-file", key);
            }
            [Some(_), None] => {
                return Err(flag_error("tls.key-file", "missing, and --tls.cert-file needs it"));
            }
            [None, Some(_)] => {
                return Err(flag_error("tls.cert-file", "missing, and --tls.key-file needs it"));
            }
        }
        Ok(())
    }

    /// kafka_exporter ignores flags that the mechanism does not use, whereas our own settings refuse them. So only
    /// the flags that the mechanism needs are translated.
    fn sasl(&mut self) -> Result<(), Error> {
        if !self.given.is_on("sasl.enabled") {
            return Ok(());
        }
        let name = self.given.text("sasl.mechanism").unwrap_or_default();
        match name.trim().to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "plain" => self.password("PLAIN"),
            "scramsha256" => self.password("SCRAM-SHA-256"),
            "scramsha512" => self.password("SCRAM-SHA-512"),
            "oauthbearer" => self.token(),
            "gssapi" => self.kerberos(),
            "awsiam" => {
                self.set("sasl.mechanism", "AWS_MSK_IAM");
                self.copy("sasl.aws-region");
                Ok(())
            }
            _ => {
                let message = "must be plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi";
                Err(flag_error("sasl.mechanism", message))
            }
        }
    }

    fn flag_or_variable(&mut self, name: &str, variable: &str) -> Result<String, Error> {
        if let Some(value) = self.given.text(name) {
            return Ok(value);
        }
        let mut environment = self.result.sources.environment.iter();
        let (_, value) =
            environment.find(|(name, value)| name == variable && !value.is_empty()).ok_or_else(|| {
                flag_error(name, format_args!("this login needs it, or the variable {variable}"))
            })?;
        value.to_str().map(str::to_owned).ok_or_else(|| Error::new("not UTF-8 text").at(variable))
    }

    fn user_and_password(&mut self) -> Result<(String, String), Error> {
        let user = self.given.require("sasl.username", "this login")?;
        Ok((user, self.flag_or_variable("sasl.password", "SASL_USER_PASSWORD")?))
    }

    fn password(&mut self, mechanism: &str) -> Result<(), Error> {
        self.set("sasl.mechanism", mechanism);
        let (user, password) = self.user_and_password()?;
        self.set("sasl.username", user);
        self.set("sasl.password", password);
        Ok(())
    }

    fn token(&mut self) -> Result<(), Error> {
        self.set("sasl.mechanism", "OAUTHBEARER");
        if let Some(path) = self.given.text("sasl.oauthbearer-token-file") {
            self.set("sasl.oauthbearer-token-file", path);
            return Ok(());
        }
        let url = self.flag_or_variable("sasl.oauthbearer-token-url", "SASL_OAUTHBEARER_TOKEN_URL")?;
        self.set("sasl.oauthbearer-token-url", url);
        let (id, secret) = self.user_and_password()?;
        self.result.sources.flags.push((CLIENT_ID, vec![id]));
        self.result.sources.flags.push((CLIENT_SECRET, vec![secret]));
        if let Some(scopes) = self.given.text("sasl.oauthbearer-scopes") {
            let scopes: Vec<_> = scopes.split([',', ' ']).filter(|scope| !scope.is_empty()).collect();
            self.set("sasl.oauthbearer-scopes", scopes.join(" "));
        }
        Ok(())
    }

    fn kerberos(&mut self) -> Result<(), Error> {
        self.set("sasl.mechanism", "GSSAPI");
        let kind = self.given.text("sasl.kerberos-auth-type").unwrap_or_default();
        if !kind.trim().eq_ignore_ascii_case("keytabAuth") {
            let message = "Kerberos with a password is not supported; give keytabAuth and --sasl.keytab-path";
            return Err(flag_error("sasl.kerberos-auth-type", message));
        }
        let user = self.given.require("sasl.username", "Kerberos")?;
        let principal = match self.given.text("sasl.realm") {
            Some(realm) if !user.contains('@') => format!("{user}@{realm}"),
            _ => user,
        };
        self.result.sources.flags.push((PRINCIPAL, vec![principal]));
        let keytab = self.given.require("sasl.keytab-path", "keytabAuth")?;
        self.set("sasl.keytab-path", keytab);
        self.copy("sasl.service-name");
        if let Some(path) = self.given.text("sasl.kerberos-config-path") {
            // The library would ignore a missing file, and then report an unknown realm.
            File::open(&path).map_err(|cause| {
                flag_error("sasl.kerberos-config-path", format_args!("cannot read {path}: {cause}"))
            })?;
            self.result.kerberos_config = Some(path);
        }
        Ok(())
    }

    fn metrics_endpoint(&mut self) {
        self.copy("web.listen-address");
        self.copy("web.telemetry-path");
        if let Some(show_all) = self.given.switch("offset.show-all") {
            self.set("offset.show-all", !show_all);
        }
        let mut labels = Vec::new();
        let mut has_dropped_text = false;
        for item in self.given.text("kafka.labels").unwrap_or_default().split(',') {
            // Drop what kafka_exporter drops, so that the series keep the same labels.
            let parts: Vec<_> = item.split('=').collect();
            has_dropped_text |= parts.len() != 2 && !item.is_empty();
            if let [name, value, ..] = parts[..] {
                labels.push(format!("{name}={value}"));
            }
        }
        if has_dropped_text {
            let warning =
                "--kafka.labels takes NAME=VALUE; items without = and text after a second = are dropped";
            self.result.warnings.push(warning.to_owned());
        }
        self.set_all("kafka.labels", labels);
    }

    fn server_tls(&mut self) -> Result<(), Error> {
        if !self.given.is_on("server.tls.enabled") {
            return Ok(());
        }
        let client_ca = if self.given.is_on("server.tls.mutual-auth-enabled") {
            Some(self.given.require("server.tls.ca-file", "--server.tls.mutual-auth-enabled")?.into())
        } else {
            None
        };
        self.result.server_tls = Some(TlsFiles {
            cert: self.given.require("server.tls.cert-file", "--server.tls.enabled")?.into(),
            key: self.given.require("server.tls.key-file", "--server.tls.enabled")?.into(),
            client_ca,
        });
        Ok(())
    }

    fn log(&mut self) -> Result<(), Error> {
        let verbosity = self.given.text("verbosity").map_or(Ok(0), |text| text.trim().parse::<i64>());
        match verbosity.map_err(|_| flag_error("verbosity", "expected a whole number"))? {
            ..=0 => {}
            1 => self.set("verbosity", "debug"),
            _ => self.set("verbosity", "trace"),
        }
        self.copy("log.level");
        self.copy("log.format");
        Ok(())
    }

    fn finish(self) -> Translation {
        let Self { given, mut result } = self;
        for flag in given.unused() {
            let why = match flag.name.rsplit_once('.').map(|(section, _)| section) {
                _ if flag.heading == IGNORED => flag.help,
                Some("tls") => "--tls.enabled is off",
                Some("sasl") => "--sasl.enabled is off, or this login does not use it",
                Some("server.tls") if result.server_tls.is_some() => {
                    "--server.tls.mutual-auth-enabled is off"
                }
                Some("server.tls") => "--server.tls.enabled is off, so the metrics are served without TLS",
                _ => continue,
            };
            result.warnings.push(format!("--{} is ignored: {why}", flag.name));
        }
        result
    }
}
