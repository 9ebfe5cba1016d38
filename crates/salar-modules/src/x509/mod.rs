mod certificate;
mod certificate_managed;
mod extensions;
mod functions;
mod key;
mod names;
mod pem;
mod private_key_managed;
mod request;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("x509", "Private keys and certificates, with the arguments of Salt's `x509_v2`.")
        .functions(&[
            function::<functions::CreateCertificate>("create_certificate").may_answer(),
            function::<functions::CreatePrivateKey>("create_private_key").may_answer(),
            function::<functions::Expires>("expires").reads(),
            function::<functions::GetPublicKey>("get_public_key").reads(),
            function::<functions::VerifyPrivateKey>("verify_private_key").reads(),
        ])
        .states(&[
            state::<certificate_managed::CertificateManaged>("certificate_managed"),
            state::<private_key_managed::PrivateKeyManaged>("private_key_managed"),
        ])
        .examples(include_str!("examples.sls"));
