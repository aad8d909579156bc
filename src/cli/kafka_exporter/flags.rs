//! kafka_exporter's flags, each with the key of ours that it sets. A mistake in a value is then reported
//! under the name that was typed.

use clap::{Arg, ArgAction};

use crate::config::{Flag, flag};

const EXAMPLES: &str = "\
Examples:
  plimsoll kafka-exporter --kafka.server=kafka:9092 --group.exclude='^console-consumer-'
  PLIMSOLL_COMPAT_ONLY=false plimsoll kafka-exporter --kafka.server=kafka:9092

The second also serves Plimsoll's own metrics. Every PLIMSOLL_ variable applies, and these flags beat them.
A switch is turned off as --no-NAME or --NAME=false. @FILE reads arguments from a file, one to a line.";

/// The `value_name` of a flag that needs no value.
pub(super) const SWITCH: &str = "";

const KAFKA: &str = "Kafka";
const TLS: &str = "TLS to the brokers";
const SASL: &str = "SASL";
const SERVE: &str = "What to serve";
const OTHER: &str = "Other";
/// The `help` of these flags says why.
pub(super) const IGNORED: &str = "Accepted with a warning, and ignored";
const REFUSED: &str = "Refused";

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = &[
    flag(KAFKA, "kafka.server", "HOST:PORT", "bootstrap_servers",
        "A broker to connect to first; repeatable [default: kafka:9092]").repeatable(),
    flag(KAFKA, "topic.filter", "REGEX", "topics.include", "Keep only topics with a match anywhere in the name"),
    flag(KAFKA, "topic.exclude", "REGEX", "topics.exclude", "Leave out such topics, even if the filter keeps them"),
    flag(KAFKA, "group.filter", "REGEX", "groups.include", "Keep only groups with a match anywhere in the name"),
    flag(KAFKA, "group.exclude", "REGEX", "groups.exclude", "Leave out such groups, even if the filter keeps them"),

    flag(TLS, "tls.enabled", SWITCH, "", "Connect over TLS"),
    flag(TLS, "tls.ca-file", "FILE", "tls.ca_file", "Authorities to trust in place of the system's"),
    flag(TLS, "tls.cert-file", "FILE", "tls.cert_file", "The client's certificate"),
    flag(TLS, "tls.key-file", "FILE", "tls.key_file", "The client's key"),
    flag(TLS, "tls.server-name", "NAME", "tls.server_name", "The name to expect in each broker's certificate"),
    flag(TLS, "tls.insecure-skip-tls-verify", SWITCH, "tls.insecure_skip_verify", "Trust any certificate"),

    flag(SASL, "sasl.enabled", SWITCH, "", "Log in"),
    flag(SASL, "sasl.mechanism", "NAME", "sasl.mechanism",
        "plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi"),
    flag(SASL, "sasl.username", "NAME", "sasl.username", "The user, or the OAuth client's id"),
    flag(SASL, "sasl.password", "TEXT", "sasl.password",
        "The password, or the OAuth client's secret [default: $SASL_USER_PASSWORD]"),
    flag(SASL, "sasl.oauthbearer-token-url", "URL", "sasl.token_url",
        "Where to ask for tokens [default: $SASL_OAUTHBEARER_TOKEN_URL]"),
    flag(SASL, "sasl.oauthbearer-scopes", "SCOPE[,...]", "sasl.scope", "The scopes to ask for"),
    flag(SASL, "sasl.oauthbearer-token-file", "FILE", "sasl.token.file", "A token to use instead, read for each login"),
    flag(SASL, "sasl.aws-region", "REGION", "sasl.region", "For awsiam [default: the broker's, or $AWS_REGION]"),
    flag(SASL, "sasl.kerberos-auth-type", "TYPE", "", "Must be keytabAuth"),
    flag(SASL, "sasl.keytab-path", "FILE", "sasl.keytab_file", "The Kerberos keytab"),
    flag(SASL, "sasl.realm", "REALM", "", "The user's Kerberos realm"),
    flag(SASL, "sasl.service-name", "NAME", "sasl.service_name", "The brokers' Kerberos service [default: kafka]"),
    flag(SASL, "sasl.kerberos-config-path", "FILE", "", "The krb5.conf to use"),

    flag(SERVE, "web.listen-address", "[HOST]:PORT", "web.listen_address", "Where to serve [default: :9308]"),
    flag(SERVE, "web.telemetry-path", "PATH", "web.telemetry_path", "The path of the metrics [default: /metrics]"),
    flag(SERVE, "kafka.labels", "NAME=VALUE[,...]", "compat.labels",
        "Labels for each of kafka_exporter's series").repeatable(),
    flag(SERVE, "offset.show-all", SWITCH, "compat.assigned_only",
        "Show a live group's commits also on partitions that it does not own [default: true]"),
    flag(SERVE, "server.tls.enabled", SWITCH, "", "Serve HTTPS"),
    flag(SERVE, "server.tls.cert-file", "FILE", "", "The server's certificate"),
    flag(SERVE, "server.tls.key-file", "FILE", "", "The server's key"),
    flag(SERVE, "server.tls.mutual-auth-enabled", SWITCH, "", "Demand a certificate from each scraper"),
    flag(SERVE, "server.tls.ca-file", "FILE", "", "The authority of those certificates"),

    flag(OTHER, "verbosity", "N", "log.level", "1 logs at the level debug, and 2 at trace"),
    flag(OTHER, "log.level", "LEVEL", "log.level", "error, warn, info or debug; beats --verbosity"),
    flag(OTHER, "log.format", "FORMAT", "log.format", "logfmt or json"),
    flag(OTHER, "version", SWITCH, "", "Print the version"),
    flag(OTHER, "help", SWITCH, "", "Print this"),

    flag(IGNORED, "kafka.version", "VERSION", "", "each broker is asked which versions it speaks"),
    flag(IGNORED, "kafka.allow-auto-topic-creation", SWITCH, "", "no topic is ever created"),
    flag(IGNORED, "refresh.metadata", "DURATION", "",
        "metadata is read with the offsets, every PLIMSOLL_POLL_INTERVAL (15s by default)"),
    flag(IGNORED, "concurrent.enable", SWITCH, "", "a scrape shows the last poll, and asks nothing of Kafka"),
    flag(IGNORED, "topic.workers", "N", "", "one request covers many topics"),
    flag(IGNORED, "group.workers", "N", "", "one request covers many groups"),
    flag(IGNORED, "group.metrics.timeout", "DURATION", "", "PLIMSOLL_REQUEST_TIMEOUT limits the wait for each broker"),
    flag(IGNORED, "sasl.handshake", SWITCH, "", "the handshake is always sent"),
    flag(IGNORED, "sasl.disable-PA-FX-FAST", SWITCH, "", "Kerberos's own library settles that with the KDC"),
    flag(IGNORED, "log.enable-sarama", SWITCH, "", "Sarama is not used; --verbosity=1 logs more"),
    flag(IGNORED, "zookeeper.server", "HOST:PORT", "", "offsets are not read from ZooKeeper").repeatable(),

    flag(REFUSED, "use.consumelag.zookeeper", SWITCH, "", "offsets are not read from ZooKeeper"),
];

pub(super) fn find(name: &str) -> Option<&'static Flag> {
    FLAGS.iter().find(|flag| flag.name == name)
}

// clap is told about the flags only for help and completions. It never parses them, because its errors quote what
// was typed, which may be a password.
#[derive(clap::Args)]
#[command(about = "Run in place of kafka_exporter, with its flags and its metrics", after_help = EXAMPLES)]
#[command(max_term_width = 120, disable_help_flag = true, args = FLAGS.iter().map(to_arg))]
pub(in crate::cli) struct Args {}

fn to_arg(flag: &Flag) -> Arg {
    let arg = Arg::new(flag.name).long(flag.name).help(flag.help).help_heading(flag.heading);
    match flag.value_name {
        SWITCH => arg.action(ArgAction::SetTrue),
        value_name => arg.value_name(value_name),
    }
}
