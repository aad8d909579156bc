//! Every login, through our own client and through librdkafka, against one real broker that carries them all.

#[cfg(feature = "aws-iam")]
mod aws;
mod certificates;
mod daemon;
#[cfg(feature = "kerberos")]
mod kerberos;
mod lab;
mod mistakes;
mod passwords;
mod tokens;
mod trust;
