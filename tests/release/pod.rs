//! The packaged chart's pod with the released image, under `podman kube play`.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::{Process, http_get};
use serde_json::{Value, json};

use crate::chart::render;
use crate::lab::{LAB, SCRAM_PASSWORD};
use crate::podman::Podman;
use crate::tools::{only, scratch_file, text};
use crate::{LAG, VERSION, broker, free_address, wait_for_value};

fn secret(name: &str, key: &str, value: &str) -> Value {
    let data = json!({ key: BASE64_STANDARD.encode(value) });
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "data": data })
}

#[test]
fn it_logs_in_with_its_secrets_follows_its_config_and_answers_its_probes() {
    let (podman, address) = (Podman::with_image("amd64"), free_address());
    podman.output(["tag", &podman.image, &format!("localhost/plimsoll:{VERSION}")]);
    let rendered = render(&json!({
        "image": { "registry": "localhost", "pullPolicy": "Never" },
        "clusters": { "production": {
            "bootstrap_servers": [broker("SCRAM")],
            "tls": { "ca_file": { "existingSecret": "kafka-ca" } },
            "sasl": {
                "mechanism": "SCRAM-SHA-512",
                "username": "mon",
                "password": { "existingSecret": "login", "key": "password" },
            },
        } },
        "config": { "groups": { "rules": [{ "name": "checkout", "labels": { "team": "payments" } }] } },
        "prometheusRule": { "thresholds": { "diskHigh": 0.7 } },
        // The pod shares the host's network, where the broker is.
        "extraArgs": [format!("--web.listen-address={address}")],
    }));
    let mut deployment = only(&rendered, "kind", "Deployment").clone();
    // Podman would publish the port, which it refuses to do on the host's network.
    deployment["spec"]["template"]["spec"]["containers"][0]["ports"].take();
    let secrets = [("kafka-ca", "ca.crt", &*LAB.authority.pem()), ("login", "password", SCRAM_PASSWORD)];
    let [authority, login] = secrets.map(|(name, key, value)| secret(name, key, value));
    let objects = [&authority, &login, only(&rendered, "kind", "ConfigMap"), &deployment];
    let file = scratch_file("pod.yaml", objects.map(Value::to_string).join("\n---\n"));
    podman.output(["kube", "play", "--network=host", "--start=false", file.to_str().unwrap()]);
    // Podman 4.3 mounts a Secret's values without decoding them from Base64.
    for (name, key, value) in secrets {
        let volume = podman.output(["volume", "inspect", "--format={{.Mountpoint}}", name]);
        let file = Path::new(volume.trim()).join(key);
        assert!(file.is_file(), "{}", file.display());
        fs::write(file, value).unwrap();
    }
    podman.output(["pod", "start", "--all"]);

    let names = podman.output(["ps", "--all", "--format={{.Names}}"]);
    let name = names.lines().find(|name| name.ends_with("-plimsoll")).expect(&names);
    let log = Process::spawn(&mut podman.command(["logs", "--follow", name]));
    let page = wait_for_value(&log, &address, "plimsoll_group_lag_records", *LAG);
    assert!(page.has("plimsoll_group_info", &[("kafka_cluster", "production"), ("team", "payments")]));
    let get = |path: &str| http_get(&format!("http://{address}{path}"), &[]).unwrap();
    assert!(get("/api/v1/disks").text().contains(r#""alert_level_ratio":0.7,"#));

    // Podman would run these with curl inside the container, which has none. A kubelet asks from outside.
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    for probe in ["livenessProbe", "readinessProbe"] {
        assert_eq!(get(text(&container[probe]["httpGet"]["path"])).status, 200);
    }
    let state = podman.output([
        "inspect",
        "--format={{.HostConfig.ReadonlyRootfs}} {{.EffectiveCaps}} {{.Config.User}}",
        name,
    ]);
    assert_eq!(state.trim(), "true [] 65532:65532");
}
