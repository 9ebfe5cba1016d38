use salar_data::{Arguments, Map, Prerequisite, Result, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::certificate::{self, Certificate};
use super::pem::Encoding;
use super::request::Request;
use crate::file::Generated;

/// Keep a certificate in a file. It is signed again when it is about to expire, or when its key,
/// issuer, subject or extensions differ.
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
    fn compare(&self, cx: &Step, bytes: &[u8], changes: &Map) -> Result<Work> {
        let Some((current, chain)) = Certificate::read(bytes) else {
            changes.insert("replaced", self.file.name.text());
            return Ok(Work::Sign);
        };
        self.request.draft(cx, cx.host)?.compare(&current, changes)?;
        if current.expires_within(self.days_remaining) {
            changes.insert("expiration", true);
        }
        let is_stale = !changes.is_empty();
        if Encoding::of(bytes) != self.request.encoding {
            changes.insert("encoding", self.request.encoding.name());
        }
        if chain != self.request.chain(cx.host)? {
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
        changes.update(&self.file.drift(cx, None)?);
        if changes.is_empty() {
            return Ok(name.unchanged("is the certificate that it should be"));
        }
        let draft = matches!(work, Work::Sign).then(|| self.request.draft(cx, cx.host));
        if let Some(warning) = draft.iter().flatten().find_map(|draft| draft.omissions()) {
            cx.warn(cx.blame("csr", warning));
        }
        let obstacle = draft
            .and_then(|draft| draft.and_then(|it| it.signer.signature_algorithm(&it.digest)).err());
        let preview = name.pending("would be written", changes.clone());
        let plan = Plan::change((work, changes), preview).creates(Prerequisite::path(name));
        Ok(obstacle.into_iter().fold(plan, Plan::needs))
    }

    fn apply(&self, (work, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let request = &self.request;
        let der = match work {
            Work::Sign => Some(request.draft(cx, host)?.sign()?),
            Work::Encode(der) => Some(der),
            Work::Permissions => None,
        };
        let content =
            der.map(|der| certificate::write(&der, &request.chain(host)?, request.encoding));
        self.file.write(cx, host, None, content.transpose()?)?;
        Ok(self.file.name.done("was written", changes))
    }
}
