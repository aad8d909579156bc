//! Kerberos through the system's GSSAPI library (RFC 4752), for authentication only, as Kafka uses it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::error::Error as GssError;
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL, OidSet};

use crate::config::security::Kerberos;
use crate::kafka::Cause;
use crate::kafka::error::quote_peer;

/// Tickets with less than this left are replaced from the keytab.
const LEAST_LIFETIME: Duration = Duration::from_secs(60);
/// The bit for "no security layer"; the other three bytes are a buffer size, which is then zero.
const NO_SECURITY_LAYER: [u8; 4] = [1, 0, 0, 0];

pub(in crate::kafka) struct Negotiation {
    context: ClientCtx,
    finished: bool,
}

impl Negotiation {
    /// Gets a ticket for the broker on `host`, and returns the state and the opening message.
    pub(super) fn begin(settings: &Kerberos, host: &str) -> Result<(Self, Vec<u8>), Cause> {
        let service = &settings.service_name;
        let no_ticket = |error| {
            let advice = "the broker must be reached by the host name in its principal";
            Cause::Authentication(format!(
                "no Kerberos ticket for {service}/{host}{}; {advice}",
                words(error)
            ))
        };
        let target = Name::new(format!("{service}@{host}").as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE));
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        let mut context = ClientCtx::new(
            Some(credentials(settings)?),
            target.map_err(no_ticket)?,
            flags,
            Some(GSS_MECH_KRB5),
        );
        let opening = context.step(None, None).map_err(no_ticket)?;
        Ok((Self { context, finished: false }, opening.as_deref().unwrap_or_default().to_vec()))
    }

    pub(super) fn answer(&mut self, challenge: &[u8]) -> Result<Vec<u8>, Cause> {
        let failed =
            |error| Cause::Authentication(format!("the broker's Kerberos reply is invalid{}", words(error)));
        if !self.context.is_complete() {
            let token = self.context.step(Some(challenge), None).map_err(failed)?;
            return Ok(token.as_deref().unwrap_or_default().to_vec());
        }
        let offer = self.context.unwrap(challenge).map_err(failed)?;
        if offer.first().is_none_or(|layers| layers & NO_SECURITY_LAYER[0] == 0) {
            return Err(Cause::Authentication(
                "the broker insists on a Kerberos security layer; use TLS instead".into(),
            ));
        }
        self.finished = true;
        Ok(self.context.wrap(false, &NO_SECURITY_LAYER).map_err(failed)?.to_vec())
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finished
    }
}

/// Our own tickets: those in the cache, or new ones if there is a keytab and they are running out.
pub(super) fn credentials(settings: &Kerberos) -> Result<Cred, Cause> {
    /// All connections share one ticket cache, and `kinit` empties it before it writes.
    static CACHE: Mutex<()> = Mutex::new(());
    let _alone = CACHE.lock().unwrap_or_else(PoisonError::into_inner);

    let principal = settings.principal.as_deref();
    let mut found = cached(principal);
    if let (Some(principal), Some(keytab)) = (principal, &settings.keytab)
        && !found.as_ref().is_ok_and(|tickets| tickets.lifetime().is_ok_and(|left| left >= LEAST_LIFETIME))
    {
        kinit(principal, keytab)?;
        found = cached(Some(principal));
    }
    found.map_err(|error| {
        Cause::Authentication(format!(
            "no Kerberos tickets{}; run kinit, or give a keytab and a principal",
            words(error)
        ))
    })
}

fn cached(principal: Option<&str>) -> Result<Cred, GssError> {
    let name = principal.map(|name| Name::new(name.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL))).transpose()?;
    Cred::acquire(name.as_ref(), None, CredUsage::Initiate, Some(&OidSet::singleton(GSS_MECH_KRB5)?))
}

/// The bindings cannot be handed a keytab, so Kerberos's own program reads it.
fn kinit(principal: &str, keytab: &Path) -> Result<(), Cause> {
    if let Some(owner) = other_owner(principal) {
        return Err(Cause::Authentication(format!(
            "logging in as {principal} would destroy the cached Kerberos tickets of {owner}; set KRB5CCNAME to \
             another file, or to DIR:PATH for several principals"
        )));
    }
    let kinit = Command::new("kinit")
        .args(["-k", "-t"])
        .arg(keytab)
        .args(["--", principal])
        .stdin(Stdio::null())
        .output();
    let output = kinit.map_err(|error| {
        let advice = "install it, or name the keytab in KRB5_CLIENT_KTNAME";
        Cause::Authentication(format!(
            "a keytab needs the kinit program, which cannot be run ({error}); {advice}"
        ))
    })?;
    if output.status.success() {
        return Ok(());
    }
    let words = quote_peer(String::from_utf8_lossy(&output.stderr).trim(), None);
    Err(Cause::Authentication(format!("cannot log in as {principal} with {}{words}", keytab.display())))
}

/// Whose live tickets the cache holds, if it has room for one principal only and that is not `principal`.
fn other_owner(principal: &str) -> Option<String> {
    let cache = std::env::var("KRB5CCNAME").unwrap_or_default();
    if ["DIR:", "KCM:", "KEYRING:"].iter().any(|collection| cache.starts_with(collection)) {
        return None;
    }
    let tickets = cached(None).ok().filter(|tickets| tickets.lifetime().is_ok_and(|left| !left.is_zero()))?;
    let owner = tickets.name().ok()?.to_string();
    let same = owner == principal || owner.rsplit_once('@').is_some_and(|(name, _realm)| name == principal);
    (!same).then_some(owner)
}

fn words(error: GssError) -> String {
    // The last line is Kerberos's own; those before it are GSSAPI's generalities.
    quote_peer(error.to_string().trim().lines().last().unwrap_or_default(), None)
}
