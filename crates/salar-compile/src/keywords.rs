//! The arguments that belong to the engine and not to any one state.

/// Salt's ordering gives these rising weight, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
    Listen,
}

impl Requisite {
    /// The requisites that order states, in the order in which Salt goes through them.
    pub(crate) const ORDERING: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
            Self::Listen => "listen",
        }
    }

    /// Tells whether the requisite is a form of `require` or `watch`.
    pub fn requires(self) -> bool {
        matches!(self, Self::Require | Self::RequireAny | Self::Watch | Self::WatchAny)
    }

    /// Tells whether a state with this requisite answers the changes of those that it names.
    pub fn answers_changes(self) -> bool {
        matches!(self, Self::Watch | Self::WatchAny | Self::Onchanges | Self::OnchangesAny)
    }

    /// Returns the requisite that a keyword names.
    pub fn parse(name: &str) -> Option<Self> {
        Self::ORDERING.into_iter().chain([Self::Listen]).find(|requisite| requisite.name() == name)
    }
}

const KEYWORDS: &[&str] = &[
    "aggregate",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "force_reload_modules",
    "fun",
    "listen",
    "listen_in",
    "names",
    "no_log",
    "onchanges",
    "onchanges_any",
    "onchanges_in",
    "onfail",
    "onfail_all",
    "onfail_any",
    "onfail_in",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "prereq",
    "prereq_in",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "require",
    "require_any",
    "require_in",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "state",
    "umask",
    "undo",
    "unless",
    "use",
    "use_in",
    "watch",
    "watch_any",
    "watch_in",
];

/// Returns the arguments that every state takes.
pub fn keywords<'a>() -> impl Iterator<Item = &'a str> {
    KEYWORDS.iter().copied()
}

/// Tells whether a key of a low chunk is the engine's.
pub fn is_keyword(name: &str) -> bool {
    name.starts_with("__") || KEYWORDS.contains(&name)
}

/// Tells whether a keyword changes how its state runs, and not only when.
pub(crate) fn is_option(name: &str) -> bool {
    matches!(
        name,
        "check_cmd"
            | "creates"
            | "failhard"
            | "fire_event"
            | "force_reload_modules"
            | "no_log"
            | "onlyif"
            | "parallel"
            | "reload_grains"
            | "reload_modules"
            | "reload_pillar"
            | "retry"
            | "runas"
            | "umask"
            | "undo"
            | "unless"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_keyword_is_found() {
        assert!(super::keywords().all(super::is_keyword));
        assert!(!super::is_keyword("mode"));
    }
}
