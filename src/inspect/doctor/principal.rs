//! The name under which brokers know our principal, by Kafka's default rules. No request asks for it.

use openssl::x509::X509NameRef;

use crate::config::{Sasl, Security};

/// `None` where only the broker can tell, as with a token.
pub(super) fn principal(security: &Security) -> Option<String> {
    let name = match (&security.sasl, &security.tls) {
        (Some(Sasl::Plain(login) | Sasl::Scram(_, login)), _) => login.read().ok()?.0,
        (Some(Sasl::Kerberos(login)), _) => login.principal.as_deref()?.split(['/', '@']).next()?.to_owned(),
        (Some(Sasl::OAuthBearer { .. }), _) => return None,
        (None, Some(tls)) if tls.identity.is_some() => {
            distinguished_name(tls.client_key().ok()??.certificate.subject_name())?
        }
        (None, _) => "ANONYMOUS".into(),
    };
    Some(format!("User:{name}"))
}

/// As Java writes it (RFC 2253): last part first. `None` for the parts that Java spells in hexadecimal.
fn distinguished_name(subject: &X509NameRef) -> Option<String> {
    let mut parts = Vec::new();
    for entry in subject.entries() {
        let key = entry.object().nid().short_name().ok()?.to_ascii_uppercase();
        let value = std::str::from_utf8(entry.data().as_slice()).ok()?;
        let is_plain = value.trim() == value && !value.contains(['#', '=', '\0']);
        if !is_plain || !["CN", "C", "L", "ST", "O", "OU", "STREET", "DC", "UID"].contains(&key.as_str()) {
            return None;
        }
        let escape = |c| ",+\"\\<>;".contains(c).then_some('\\').into_iter().chain([c]);
        parts.insert(0, format!("{key}={}", value.chars().flat_map(escape).collect::<String>()));
    }
    Some(parts.join(","))
}

#[cfg(test)]
mod tests {
    use openssl::x509::X509Name;

    use super::*;

    fn written(parts: &[(&str, &str)]) -> Option<String> {
        let mut name = X509Name::builder().unwrap();
        parts.iter().for_each(|(key, value)| name.append_entry_by_text(key, value).unwrap());
        distinguished_name(&name.build())
    }

    #[test]
    fn a_subject_is_written_as_java_writes_it_or_not_at_all() {
        let subject = written(&[("C", "NZ"), ("O", "Ships, Ltd"), ("CN", "mon")]);
        assert_eq!(subject.as_deref(), Some(r"CN=mon,O=Ships\, Ltd,C=NZ"));
        assert_eq!(written(&[("CN", "mon"), ("emailAddress", "mon@example.com")]), None);
    }
}
