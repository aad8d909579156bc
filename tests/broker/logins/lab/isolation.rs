//! Kerberos and the AWS SDK read the environment, which a test cannot change for itself alone.

use std::process::Command;

use harness::{output_of, scratch_dir};

const MARKER: &str = "LOGINS_TEST_IS_ISOLATED";

/// Runs the test called `name` again in a process of its own, where it runs `body`. That process has only the
/// variables that `prepare` gives it, so it cannot find the credentials of whoever runs the tests.
pub fn in_own_process(name: &str, prepare: impl FnOnce(&mut Command), body: impl FnOnce()) {
    if std::env::var_os(MARKER).is_some() {
        return body();
    }
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", name, "--nocapture"]).env_clear().env(MARKER, "1").env("HOME", scratch_dir("home"));
    test.env("AWS_EC2_METADATA_DISABLED", "true");
    test.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
    prepare(&mut test);
    let report = output_of(&mut test);
    assert!(report.contains("1 passed"), "no test is called {name}:\n{report}");
}
