//! The URL of an HTTP server, checked so that it cannot hold a secret.

use std::fmt;
use std::str::FromStr;

use ureq::http::Uri;

/// `http://` or `https://`, a host, and perhaps a port and a path. It holds no secret, so messages may show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseUrl(String);

impl FromStr for BaseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write a URL such as http://HOST:PORT or https://HOST/PATH, without a query";
        if text.contains('@') {
            return Err("a user name and password do not belong in the URL, which messages show");
        }
        let url = text.parse::<Uri>().map_err(|_| FORM)?;
        let (authority, host) = url.authority().zip(url.host()).ok_or(FORM)?;
        // A port that is not a number would otherwise be taken for the default one.
        let has_valid_port = authority.as_str() == host || url.port().is_some();
        let is_web = matches!(url.scheme_str(), Some("http" | "https"));
        if !is_web || host.is_empty() || !has_valid_port || text.contains(['?', '#']) {
            return Err(FORM);
        }
        Ok(Self(text.trim_end_matches('/').to_owned()))
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_has_a_scheme_and_no_secret() {
        for wrong in
            ["host:80", "ftp://host", "http://", "http://a:b@host", "http://host?a=b", "http://host:x"]
        {
            assert!(wrong.parse::<BaseUrl>().is_err(), "{wrong}");
        }
        assert_eq!("https://[::1]:8443/a/".parse::<BaseUrl>().unwrap().to_string(), "https://[::1]:8443/a");
    }
}
