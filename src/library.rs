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

/// What `use NAME` can bring in.
pub const MODULES: &[Module] = modules!("stdlib":
    "cap2",
    "claims",
    "race",
    "response_time",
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

impl Module {
    /// Its first line, without the `#`.
    pub fn title(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
    }
}
