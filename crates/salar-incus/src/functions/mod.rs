pub mod configure;
pub mod inside;
pub mod inspect;
pub mod life;
pub mod query;
