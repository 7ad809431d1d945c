//! `check-ear TOKEN JWK` prints what Veraison makes of an attestation result, or fails.
use ear::{Algorithm, Ear};

fn main() -> Result<(), ear::Error> {
    let given: Vec<String> = std::env::args().collect();
    let result = Ear::from_jwt_jwk(&given[1], Algorithm::ES256, given[2].as_bytes())?;
    result.validate()?;
    for (name, appraisal) in &result.submods {
        println!("{name} {}", appraisal.status);
    }
    if let Some(nonce) = result.nonce {
        println!("{nonce}");
    }
    Ok(())
}
