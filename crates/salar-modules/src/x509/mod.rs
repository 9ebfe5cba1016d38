pub mod asymmetric;
mod bundle;
mod certificate;
mod certificate_managed;
mod crl;
mod csr;
mod document;
mod extensions;
mod fields;
mod functions;
mod inspect;
mod key;
mod names;
mod pem;
mod pem_managed;
mod pkcs12;
mod private_key_managed;
mod questions;
mod remote;
mod request;
mod signature;
mod structured;

use crl::Revocations;
use csr::Application;
use document::{Create, Encode, Managed};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new(
    "x509",
    "Private keys, certificates, signing requests and revocation lists, with the arguments of Salt's `x509_v2`.",
)
.functions(&[
    function::<functions::CreateCertificate>("create_certificate").may_answer(),
    function::<Create<Revocations>>("create_crl").may_answer(),
    function::<Create<Application>>("create_csr").may_answer(),
    function::<functions::CreatePrivateKey>("create_private_key").may_answer(),
    function::<functions::EncodeCertificate>("encode_certificate").reads(),
    function::<Encode<Revocations>>("encode_crl").reads(),
    function::<Encode<Application>>("encode_csr").reads(),
    function::<functions::EncodePrivateKey>("encode_private_key").reads(),
    function::<questions::Expired>("expired").reads(),
    function::<questions::Expires>("expires").reads(),
    function::<questions::GetPemEntries>("get_pem_entries").reads(),
    function::<questions::GetPemEntry>("get_pem_entry").reads(),
    function::<questions::GetPrivateKeySize>("get_private_key_size").reads(),
    function::<questions::GetPublicKey>("get_public_key").reads(),
    function::<questions::ReadCertificate>("read_certificate").reads(),
    function::<questions::ReadCertificates>("read_certificates").reads(),
    function::<questions::ReadCrl>("read_crl").reads(),
    function::<questions::ReadCsr>("read_csr").reads(),
        function::<remote::GetSigningPolicy>("get_signing_policy").reads(),
    function::<remote::SignRemoteCertificate>("sign_remote_certificate").asks(),
    function::<questions::VerifyCrl>("verify_crl").reads(),
    function::<questions::VerifyPrivateKey>("verify_private_key").reads(),
    function::<questions::VerifySignature>("verify_signature").reads(),
    function::<questions::WillExpire>("will_expire").reads(),
    function::<functions::WritePem>("write_pem"),
])
.states(&[
    state::<certificate_managed::CertificateManaged>("certificate_managed"),
    state::<Managed<Revocations>>("crl_managed"),
    state::<Managed<Application>>("csr_managed"),
    state::<pem_managed::PemManaged>("pem_managed"),
    state::<private_key_managed::PrivateKeyManaged>("private_key_managed"),
])
.examples(include_str!("examples.sls"));
