mod junit;
mod trial;

use std::time::Instant;

use salar_config::Overrides;
use salar_data::{Result, Str};
use salar_engine::parallel_map;
use salar_host::Host;
use salar_host::interrupt::Deferral;
use salar_incus::Flavour;
use trial::Trial;

use crate::console::{self, GREEN, Paint, RED};
use crate::project::Project;
use crate::report::Progress;

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    project: Project,
    /// The image to try the tree on, such as images:debian/12. Repeat it to try several side by side
    #[arg(long, value_name = "IMAGE", required = true)]
    image: Vec<String>,
    /// SLS files to apply last, whose states test the result. Repeat it for more
    #[arg(long, value_name = "SLS", value_delimiter = ',')]
    verify: Vec<String>,
    /// Leave the instances, to look at them
    #[arg(long)]
    keep: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Out::Human)]
    out: Out,
    /// Also show what the first run changes
    #[arg(short, long)]
    verbose: bool,
    /// The kind of server
    #[arg(long, value_name = "KIND", default_value = "incus", value_parser = ["incus", "lxd"])]
    server: String,
    /// A remote of the client's configuration [default: its default remote]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The project [default: the remote's own]
    #[arg(long = "project", value_name = "NAME")]
    in_project: Option<String>,
    /// A profile for the instances. Repeat it for more [default: default]
    #[arg(long, value_name = "NAME")]
    profile: Vec<String>,
    /// Try this many images at the same time
    #[arg(short, long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Out {
    /// Failures, and one line for each image
    Human,
    /// JUnit's XML, with a suite for each image and a case for each state
    Junit,
}

impl Test {
    pub fn run(self, host: &Host) -> Result<u8> {
        let config = self.project.open(host, Overrides::new())?;
        let pillar = self.project.overrides(host)?;
        // A signal waits until the instances have been deleted.
        let _deferral = Deferral::begin();
        let progress = Progress::start();
        let results = parallel_map(&self.image, self.jobs.into(), |image| {
            let started = Instant::now();
            let trial = Trial { test: &self, image, pillar: &pillar, progress: &progress };
            (trial.run(host, &config), started.elapsed())
        });
        progress.finish();
        let paint = Paint::for_stream(&std::io::stdout());
        let mut text = String::new();
        for (image, (result, time)) in self.image.iter().zip(&results) {
            let (style, verdict) = result
                .failure()
                .map_or((GREEN, "passed".into()), |why| (RED, format!("failed: {why}")));
            text +=
                &format!("{image}: {} in {:.1} s\n", paint.on(style, verdict), time.as_secs_f64());
        }
        if self.out == Out::Junit {
            console::print_error(&text);
            text = junit::document(
                self.image
                    .iter()
                    .zip(&results)
                    .map(|(image, (result, _))| (image.as_str(), result)),
            );
        }
        console::print(&text)?;
        Ok(results.iter().any(|(result, _)| result.failure().is_some()).into())
    }

    fn flavour(&self) -> Flavour {
        if self.server == "lxd" { Flavour::Lxd } else { Flavour::Incus }
    }

    fn verifying(&self) -> Vec<Str> {
        self.verify.iter().map(Str::from).collect()
    }
}
