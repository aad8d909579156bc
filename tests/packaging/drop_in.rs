//! The image in the place of kafka_exporter's.

use harness::{Kafka, Records, Version, http_get};

use crate::chart::identity;
use crate::pod::Container;
use crate::tools::scratch_file;

const LAG: &str = "kafka_consumergroup_lag";

#[test]
fn entry_point_and_both_links_take_kafka_exporters_arguments() {
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("swapped", 1);
    kafka.produce(10, Records::to("swapped"));
    kafka.commit("swapped", "swapped", 0, 3);

    for command in [None, Some("/bin/kafka_exporter"), Some("kafka_exporter")] {
        // Given by a variable, so that only the program's name can say whose command line it is.
        let mut container = match command {
            None => Container::new(["--verbosity=0".into(), format!("--kafka.server={}", kafka.bootstrap())]),
            Some(program) => {
                let mut container = Container::new(["--group.filter=swap"]);
                container.set_entry_point(program);
                container.set_variable("PLIMSOLL_BOOTSTRAP_SERVER", &kafka.bootstrap());
                container
            }
        };
        container.set_variable("PLIMSOLL_POLL_INTERVAL", "1s");
        container
            .start()
            .wait_for("the lag", |page| page.get(LAG, &[("consumergroup", "swapped")]) == Some(7.0));
    }
}

#[test]
fn strimzi_starts_the_image_as_its_kafka_exporter() {
    let ((cluster_ca, broker_key), (cert, key)) = (identity("localhost"), identity("kafka-exporter"));
    let kafka = Kafka::builder()
        .listener("MTLS", "SSL")
        .advertise(1, "MTLS", "localhost:{port}")
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", scratch_file("broker.pem", broker_key + &cluster_ca).display())
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", scratch_file("clients.pem", &cert).display())
        .property("listener.name.mtls.ssl.client.auth", "required")
        .start();
    for topic in ["shop.orders", "shop.scratch", "shop-other"] {
        kafka.create_topic(topic, 1);
    }
    kafka.produce(10, Records::to("shop.orders"));
    for group in ["checkout", "checkout-canary", "billing"] {
        kafka.commit(group, "shop.orders", 0, 4);
    }

    let (next_ca, _) = identity("next");
    // One bundle, and one file for each authority as older releases mount them.
    for authorities in [
        vec![("cluster-ca.crt", next_ca.clone() + &cluster_ca)],
        vec![
            ("ca.crt", next_ca.clone()),
            ("ca-2026-01-01T00-00-00Z.crt", cluster_ca.trim_end().to_owned()),
            ("ca.password", "not a certificate".to_owned()),
        ],
    ] {
        let mut container = Container::new(Vec::<String>::new());
        for (name, pem) in &authorities {
            container.write(format!("/etc/kafka-exporter/cluster-ca-certs/{name}"), pem);
        }
        container.write("/etc/kafka-exporter/kafka-exporter-certs/kafka-exporter.crt", &cert);
        container.write("/etc/kafka-exporter/kafka-exporter-certs/kafka-exporter.key", &key);
        for (name, value) in [
            ("KAFKA_SERVER", kafka.listener(1, "MTLS").replace("127.0.0.1", "localhost").as_str()),
            ("KAFKA_VERSION", "4.1.0"),
            ("LOGGING", "0"),
            ("ENABLE_SARAMA", "false"),
            ("OFFSET_SHOW_ALL", "true"),
            ("TOPIC_REGEX", r"^shop\\."),
            ("TOPIC_EXCLUDE_REGEX", "scratch"),
            ("GROUP_REGEX", "check"),
            ("GROUP_EXCLUDE_REGEX", r"\-canary$"),
        ] {
            container.set_variable(&format!("KAFKA_EXPORTER_{name}"), value);
        }
        container.set_variable("PLIMSOLL_POLL_INTERVAL", "1s");

        let daemon = container.start_with(&["/opt/kafka-exporter/kafka_exporter_run.sh"]);
        let page = daemon.wait_for("the lag", |page| page.has(LAG, &[("consumergroup", "checkout")]));
        assert_eq!(page.value(LAG, &[]), 6.0);
        assert_eq!(page.label("kafka_topic_partitions", &[], "topic"), Some("shop.orders"));
        assert_eq!(page.all("kafka_topic_partitions", &[]).len(), 1);
        assert_eq!(http_get(&format!("{}/healthz", daemon.url), &[]).unwrap().status, 200);
        assert!(!daemon.process.log().contains("ignored"), "{}", daemon.process.log());
    }
}
