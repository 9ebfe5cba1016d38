use salar_data::{Arguments, Map, Prerequisite, Result, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::bundle::Keystore;
use super::certificate::Certificate;
use super::pem::Encoding;
use super::request::Request;
use crate::file::{Generated, Mode};
use crate::support::arguments::given;

/// Keep a certificate in a file. It is signed again when it is about to expire, or when its key,
/// issuer, subject or extensions differ. A PKCS #12 file holds the key too, so its mode is 0600 by default.
#[derive(Arguments)]
pub struct CertificateManaged {
    #[arg(flatten)]
    file: Generated,
    /// Renew it when fewer days than this are left.
    #[arg(default = 90)]
    days_remaining: u32,
    #[arg(flatten)]
    request: Request,
}

/// `Work` says how much of the certificate's file must be made again.
pub enum Work {
    Sign,
    /// Only the chain or the encoding of this certificate changes.
    Encode(Vec<u8>),
    Permissions,
}

impl CertificateManaged {
    fn usual_mode(&self) -> Option<Mode> {
        (self.request.packing.encoding == Encoding::Pkcs12).then_some(Mode(0o600))
    }

    fn compare(&self, cx: &Step, bytes: &[u8], changes: &Map) -> Result<Work> {
        let packing = &self.request.packing;
        let passphrase = given(&packing.pkcs12_passphrase);
        let store =
            (Encoding::of(bytes) == Encoding::Pkcs12).then(|| Keystore::read(bytes, passphrase));
        if store.as_ref().is_some_and(Option::is_none) {
            changes.insert("pkcs12_passphrase", true);
            return Ok(Work::Sign);
        }
        let Some((current, chain)) = Certificate::read(bytes, passphrase) else {
            changes.insert("replaced", self.file.name.text());
            return Ok(Work::Sign);
        };
        self.request.draft(cx, cx.host)?.compare(&current, changes)?;
        if current.expires_within(self.days_remaining) {
            changes.insert("expiration", true);
        }
        let is_stale = !changes.is_empty();
        if Encoding::of(bytes) != packing.encoding {
            changes.insert("encoding", packing.encoding.name());
        } else if let Some((store, is_encrypted)) = store.flatten() {
            if !store.is_named(given(&packing.pkcs12_friendlyname)) {
                changes.insert("pkcs12_friendlyname", packing.pkcs12_friendlyname.as_ref());
            }
            if is_encrypted != passphrase.is_some() {
                changes.insert("pkcs12_passphrase", true);
            }
        }
        if chain != packing.chain(cx.host)? {
            changes.insert("additional_certs", true);
        }
        Ok(if changes.is_empty() {
            Work::Permissions
        } else if is_stale {
            Work::Sign
        } else {
            Work::Encode(current.der)
        })
    }
}

impl State for CertificateManaged {
    type Work = (Work, Map);
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.file.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let name = &self.file.name;
        let (work, changes) = match self.file.read(cx)? {
            None if !self.file.create => {
                return Ok(name.unchanged("is not there, and `create` is off"));
            }
            None => (Work::Sign, map! { "created" => name.text() }),
            Some(bytes) => {
                let changes = Map::new();
                (self.compare(cx, &bytes, &changes)?, changes)
            }
        };
        changes.update(&self.file.drift(cx, self.usual_mode())?);
        if changes.is_empty() {
            return Ok(name.unchanged("is the certificate that it should be"));
        }
        let draft = matches!(work, Work::Sign).then(|| self.request.draft(cx, cx.host));
        if let Some(warning) = draft.iter().flatten().find_map(|draft| draft.omissions()) {
            cx.warn(cx.blame("csr", warning));
        }
        let obstacle = draft.and_then(Result::err);
        let preview = name.pending("would be written", changes.clone()).with_file_part();
        let plan = Plan::change((work, changes), preview).creates(Prerequisite::path(name));
        Ok(obstacle.into_iter().fold(plan, Plan::needs))
    }

    fn apply(&self, (work, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (request, draft) = (&self.request, || self.request.draft(cx, host));
        let content = match work {
            Work::Sign => {
                let draft = draft()?;
                Some(request.packing.write(
                    host,
                    request.issue(cx, &draft, || Ok(host.clone()))?,
                    draft.key,
                )?)
            }
            Work::Encode(der) => Some(request.packing.write(host, der, draft()?.key)?),
            Work::Permissions => None,
        };
        self.file.write(cx, host, self.usual_mode(), content)?;
        Ok(self.file.name.done("was written", changes).with_file_part())
    }
}
