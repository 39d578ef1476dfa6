//! The .net code that is embedded in the program.

pub struct Module {
    pub name: &'static str,
    /// Its place in the repository, which messages show.
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! modules {
    ($folder:literal: $($name:literal $(+ $suffix:literal)?),* $(,)?) => {
        &[$(Module {
            name: $name,
            path: concat!($folder, "/", $name, $($suffix,)? ".net"),
            text: include_str!(concat!("../", $folder, "/", $name, $($suffix,)? ".net")),
        }),*]
    };
}

/// What needs no `use`. Its files share one scope, and run in this order.
pub const PRELUDE: &[Module] = modules!("stdlib/prelude":
    "semirings",
    "rules",
    "running",
    "probing",
    "numbers",
);

/// What `use NAME` can bring in. The files of one name share a scope, and each may use those before it.
pub const MODULES: &[Module] = modules!("stdlib":
    "cap2",
    "claims",
    "race",
    "response_time" + "/trials",
    "response_time" + "/simulators",
    "response_time" + "/likelihoods",
    "response_time" + "/comparing",
    "response_time" + "/plots",
);

/// The experiments of `netrig paper`. Each is a script whose first line is its title.
pub const PAPERS: &[Module] = modules!("stdlib/papers":
    // Windows allows no file to be named prn.
    "prn" + "_letters",
    "weibull",
    "noise",
    "confidence",
    "redundancy",
    "hidden",
    "autoassociator",
    "cap2",
    "serial_search",
    "priority",
    "latching",
);

/// The files of each module.
pub fn modules() -> impl Iterator<Item = &'static [Module]> {
    MODULES.chunk_by(|a, b| a.name == b.name)
}

pub fn module_names() -> impl Iterator<Item = &'static str> {
    modules().map(|files| files[0].name)
}

pub fn module(name: &str) -> Option<&'static [Module]> {
    modules().find(|files| files[0].name == name)
}

impl Module {
    /// Its first line, without the `#`.
    pub fn title(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
    }
}
