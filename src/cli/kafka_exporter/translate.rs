//! Turns kafka_exporter's flags into our settings. A flag that is not used causes a warning.

use std::ffi::OsString;

use super::arguments::GivenFlags;
use super::flags::IGNORED;
use super::translator::{Translation, Translator, flag_error};
use super::{pattern, security};
use crate::config::{Error, Sources};
use crate::web::TlsFiles;

const DEFAULTS: &[(&str, &str)] = &[
    ("bootstrap_servers", "kafka:9092"),
    // Quotas may be set for this id.
    ("client_id", "kafka_exporter"),
    ("compat.names", "kafka_exporter"),
    ("compat.only", "true"),
    ("web.listen_address", ":9308"),
];

pub fn translate(arguments: &[String], environment: &[(OsString, OsString)]) -> Result<Translation, Error> {
    let mut translator = Translator { given: GivenFlags::parse(arguments)?, result: Translation::default() };
    translator.result.sources =
        Sources { flags: Vec::new(), environment: environment.to_vec(), defaults: DEFAULTS };
    translator.refuse_zookeeper()?;
    translator.cluster()?;
    security::tls(&mut translator)?;
    security::sasl(&mut translator)?;
    translator.metrics_endpoint();
    translator.server_tls()?;
    translator.log()?;
    Ok(translator.finish())
}

impl Translator {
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
            Some(self.require("server.tls.ca-file", "--server.tls.mutual-auth-enabled")?.into())
        } else {
            None
        };
        self.result.server_tls = Some(TlsFiles {
            cert: self.require("server.tls.cert-file", "--server.tls.enabled")?.into(),
            key: self.require("server.tls.key-file", "--server.tls.enabled")?.into(),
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
