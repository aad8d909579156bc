//! Kerberos, against a real KDC.

use std::env;
use std::process::Command;

use harness::{output_of, scratch_dir};
use plimsoll::model::Reason;
use serde_json::{Value, json};

use crate::lab::{Client, LAB, both_log_in, in_own_process, listener, refusal, security};

/// Gives a test the lab's realm and an empty ticket cache of its own.
fn join_realm(test: &mut Command) {
    test.env("KRB5_CONFIG", LAB.kdc.config()).env("KRB5CCNAME", scratch_dir("tickets").join("cache"));
    test.env("BROKER", listener("KERBEROS").replace("127.0.0.1", "localhost"));
    test.envs(["mon", "alice"].map(|owner| (format!("KEYTAB_{owner}"), LAB.kdc.keytab(owner))));
}

fn broker() -> String {
    env::var("BROKER").unwrap()
}

fn keytab(owner: &str) -> String {
    env::var(format!("KEYTAB_{owner}")).unwrap()
}

fn with_keytab(principal: &str, owner: &str) -> Value {
    json!({"sasl": {"mechanism": "GSSAPI", "principal": principal, "keytab_file": keytab(owner)}})
}

fn with_cached_tickets() -> Value {
    json!({"sasl": {"mechanism": "GSSAPI"}})
}

#[test]
fn a_keytab_replaces_tickets_that_are_missing_or_running_out() {
    in_own_process("kerberos::a_keytab_replaces_tickets_that_are_missing_or_running_out", join_realm, || {
        let client = Client::new(&broker(), &security(with_keytab("mon@LAB.TEST", "mon")));
        client.log_in_with_librdkafka();
        output_of(&mut Command::new("kdestroy"));
        client.log_in().unwrap();

        let expiry = || {
            output_of(&mut Command::new("klist"))
                .lines()
                .find(|line| line.contains("krbtgt"))
                .map(str::to_owned)
        };
        output_of(Command::new("kinit").args(["-l", "30s", "-kt", &keytab("mon"), "mon"]));
        let short_lived = expiry();
        client.log_in().unwrap();
        assert_ne!(expiry(), short_lived);
    });
}

#[test]
fn a_persons_tickets_are_used_and_never_overwritten() {
    in_own_process("kerberos::a_persons_tickets_are_used_and_never_overwritten", join_realm, || {
        refusal(&broker(), with_cached_tickets(), Reason::Authentication, "run kinit");
        output_of(Command::new("kinit").args(["-kt", &keytab("alice"), "alice"]));
        refusal(&broker(), with_keytab("mon", "mon"), Reason::Authentication, "tickets of alice@LAB.TEST");
        both_log_in(&broker(), &security(with_cached_tickets()));
    });
}

#[test]
fn two_principals_share_a_cache_directory() {
    let prepare = |test: &mut Command| {
        join_realm(test);
        test.env("KRB5CCNAME", format!("DIR:{}", scratch_dir("tickets").display()));
    };
    in_own_process("kerberos::two_principals_share_a_cache_directory", prepare, || {
        for owner in ["mon", "alice", "mon"] {
            Client::new(&broker(), &security(with_keytab(owner, owner))).log_in().unwrap();
        }
    });
}

#[test]
fn a_keytab_in_the_environment_needs_neither_kinit_nor_a_writable_disk() {
    let prepare = |test: &mut Command| {
        join_realm(test);
        test.env("KRB5_CLIENT_KTNAME", LAB.kdc.keytab("mon"))
            .env("KRB5CCNAME", "MEMORY:tickets")
            .env("PATH", "/none");
    };
    in_own_process(
        "kerberos::a_keytab_in_the_environment_needs_neither_kinit_nor_a_writable_disk",
        prepare,
        || {
            both_log_in(&broker(), &security(with_cached_tickets()));
        },
    );
}

#[test]
fn the_wrong_keytab_or_host_name_is_named() {
    in_own_process("kerberos::the_wrong_keytab_or_host_name_is_named", join_realm, || {
        refusal(
            &broker(),
            with_keytab("mon", "alice"),
            Reason::Authentication,
            "no suitable keys for mon@LAB.TEST",
        );
        let by_address = broker().replace("localhost", "127.0.0.1");
        refusal(
            &by_address,
            with_keytab("mon", "mon"),
            Reason::Authentication,
            "no Kerberos ticket for kafka/127.0.0.1",
        );
    });
}
