//! Commands that ask a daemon whose web config demands TLS, a client certificate and a password.

use std::fs;

use harness::simulated::{Shape, SimulatedCluster};
use harness::{Exporter, scratch_dir, wait_until};

use crate::certificates::Identity;
use crate::{BINARY, outcome, plimsoll};

const PASSWORD: &str = "hunter2:é";

#[test]
fn each_missing_credential_is_named_and_no_password_is_shown() {
    let (folder, authority) = (scratch_dir("asking"), Identity::authority("ours"));
    authority.save(&folder, "ca");
    authority.issue("localhost").save(&folder, "server");
    authority.issue("on-call").save(&folder, "client");
    let web_config = format!(
        "tls_server_config: {{cert_file: server.pem, key_file: server.key, client_ca_file: ca.pem, \
         client_auth_type: RequireAndVerifyClientCert}}\nbasic_auth_users: {{ann: '{}'}}",
        bcrypt::hash(PASSWORD, 4).unwrap()
    );
    fs::write(folder.join("web.yml"), web_config).unwrap();
    fs::write(folder.join("password"), format!("{PASSWORD}\n")).unwrap();
    let cluster = SimulatedCluster::start(Shape { topics: 1, ..Shape::default() });
    let builder = Exporter::builder(BINARY).bootstrap(&cluster.bootstrap());
    let exporter = builder.env("PLIMSOLL_WEB_CONFIG_FILE", folder.join("web.yml")).start();

    let host = exporter.address().replace("127.0.0.1", "localhost");
    let variables = [
        ("PLIMSOLL_EXPORTER_URL", format!("https://{host}")),
        ("PLIMSOLL_EXPORTER_CA_FILE", "ca.pem".into()),
        ("PLIMSOLL_EXPORTER_CERT_FILE", "client.pem".into()),
        ("PLIMSOLL_EXPORTER_KEY_FILE", "client.key".into()),
        ("PLIMSOLL_EXPORTER_USERNAME", "ann".into()),
        ("PLIMSOLL_EXPORTER_PASSWORD", "hunter2-wrong".into()),
    ];
    let lag = |variables: &[(&str, String)], args: &str| {
        let mut command = plimsoll(&["lag", "--request-timeout=3m"]);
        command.envs(variables.iter().cloned()).current_dir(&folder).args(args.split_whitespace());
        let (status, printed) = outcome(&mut command);
        assert!(!printed.contains("hunter2"), "{printed}");
        (status, printed)
    };
    wait_until("the right password to work", || {
        lag(&variables, "--exporter-password-file=password").0 == Some(0)
    });

    let flags = "--exporter-ca-file ca.pem --exporter-cert-file client.pem --exporter-key-file client.key \
                 --exporter-username ann --exporter-password-file password";
    // The daemon's alert and its hanging up arrive in either order, and give different exit statuses.
    let (status, printed) = lag(&variables[..2], "");
    assert!(status != Some(0) && printed.contains("it may need a client certificate"), "{printed}");
    for (given, args, status, words) in [
        (1, &*format!("--topic=topic-0 {flags}"), 0, &*format!("--cluster test {flags}")),
        (1, "", 2, "its root authority must be in --exporter-ca-file"),
        (3, "", 2, "need each other"),
        (4, "", 2, "answered 401 Unauthorized; give a user"),
        (5, "", 2, "--exporter-username needs PLIMSOLL_EXPORTER_PASSWORD"),
        (6, "--max-lag=0 --wait=1h", 2, "answered 401"),
        (4, "--exporter-username=ann:hunter2", 2, "takes only the name"),
        (4, &format!("--exporter-url=https://ann:hunter2@{host}"), 2, "do not belong in the URL"),
        (6, &format!("--exporter-url=https://{}", exporter.address()), 2, "must name the URL's host"),
        (4, &format!("--exporter-url=http://{host}"), 1, "https://"),
    ] {
        let (code, printed) = lag(&variables[..given], args);
        assert!(code == Some(status) && printed.contains(words), "{given} {args}: {code:?} {printed}");
    }
}
