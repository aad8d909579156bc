//! TLS and SASL settings. Both of our Kafka clients use the same [`Security`], so they authenticate alike.

mod authorities;
mod base_url;
mod client_properties;
mod jaas;
mod jks;
mod keystore;
mod properties;
mod sasl;
mod settings;
mod tls;

pub use self::authorities::read_authorities;
pub use self::base_url::BaseUrl;
pub use self::client_properties::ClientProperties;
pub use self::keystore::{ClientKey, ip_address};
pub use self::sasl::{
    AwsIam, Kerberos, OAuthClient, Password, Sasl, ScramHash, TokenSource, read_credential,
};
pub use self::settings::{NO_AWS_IAM, NO_KERBEROS, Security};
pub use self::tls::{Identity, Tls, Verify};
