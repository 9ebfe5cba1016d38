/// The arguments that every state takes.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    ["require", "watch", "onlyif", "unless"].into_iter()
}
