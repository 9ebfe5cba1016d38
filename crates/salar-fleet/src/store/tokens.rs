//! The API's tokens. Only their hashes are kept, so the store lets nobody in.

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value};

use super::{Store, packed, unpacked_map};
use crate::job::now;

fn digest(token: &str) -> Value {
    Algorithm::Sha256.hex(token.as_bytes()).into()
}

impl Store {
    /// Stores a token with what it stands for, and removes those that have expired.
    pub fn add_token(&self, token: &str, expires: f64, data: &Map) -> Result<()> {
        self.change("DELETE FROM tokens WHERE expires <= $1", &[(now() as i64).into()])?;
        let row = [digest(token), (expires.ceil() as i64).into(), packed(data.clone())?];
        self.change("INSERT INTO tokens VALUES ($1, $2, $3)", &row).map(drop)
    }

    /// Returns what a token stands for, or `None` if it is unknown or has expired.
    pub fn token(&self, token: &str) -> Result<Option<Map>> {
        let rows = self.rows(
            "SELECT data FROM tokens WHERE digest = $1 AND expires > $2",
            &[digest(token), (now() as i64).into()],
        )?;
        rows.first().map(|[data]| unpacked_map(data)).transpose()
    }

    /// Ends a token.
    pub fn remove_token(&self, token: &str) -> Result<()> {
        self.change("DELETE FROM tokens WHERE digest = $1", &[digest(token)]).map(drop)
    }
}
