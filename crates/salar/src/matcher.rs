//! The flags that say how a target expression is read.

/// How the target is read. By default it is a glob of ids.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Matcher {
    /// The target is a regular expression
    #[arg(short = 'E', long)]
    pcre: bool,
    /// The target is a list of ids, separated by commas
    #[arg(short = 'L', long)]
    list: bool,
    /// The target is a grain and a glob, as in os:Deb*
    #[arg(short = 'G', long)]
    grain: bool,
    /// The target is a grain and a regular expression
    #[arg(short = 'P', long)]
    grain_pcre: bool,
    /// The target is a pillar key and a glob
    #[arg(short = 'I', long)]
    pillar: bool,
    /// The target is a pillar key and a regular expression
    #[arg(short = 'J', long)]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long)]
    ipcidr: bool,
    /// The target is a node group
    #[arg(short = 'N', long)]
    nodegroup: bool,
    /// The target is a compound expression, as in 'web* and G@os:Debian'
    #[arg(short = 'C', long)]
    compound: bool,
}

impl Matcher {
    pub fn kind(&self) -> &'static str {
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind)
    }
}
